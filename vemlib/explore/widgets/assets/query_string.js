// Synchronises the dashboard's page and settings with the URL, and renders the lesson and theme links.

function render({ model, el }) {
  const [lessonLink, themeLink] = ["a", "a"].map((tag) => el.appendChild(document.createElement(tag)));
  const pageConfig = document.body.dataset;
  const getOppositeTheme = () => (pageConfig.jpThemeLight === "false" ? "light" : "dark");
  let requestedTheme = new URLSearchParams(location.search).get("theme");
  let lastMessage;
  const formatQuery = (query, theme) =>
    `?${[query, theme && new URLSearchParams({ theme })].filter(Boolean).join("&")}`;
  lessonLink.target = "_blank";

  function updateUrl({ query, addHistoryEntry, lesson: [text, file] }) {
    lastMessage = { query, lesson: [text, file] };
    const search = formatQuery(query, requestedTheme);
    if (search !== location.search) history[addHistoryEntry ? "pushState" : "replaceState"](null, "", search);
    Object.assign(lessonLink, {
      textContent: text,
      href: file + formatQuery("", requestedTheme),
      hidden: !file,
    });
    themeLink.href = formatQuery(query, getOppositeTheme());
    themeLink.textContent = getOppositeTheme() === "dark" ? "Dark" : "Light";
  }
  model.on("msg:custom", updateUrl);

  // Reloading would start a new kernel and lose the uploaded table, so only the theme's style sheet is loaded.
  themeLink.addEventListener("click", (event) => {
    event.preventDefault();
    const theme = getOppositeTheme();
    const sheet = Object.assign(document.createElement("link"), {
      rel: "stylesheet",
      href: `${pageConfig.baseUrl}api/themes/@jupyterlab/theme-${theme}-extension/index.css`,
    });
    sheet.addEventListener("load", () => {
      [requestedTheme, pageConfig.jpThemeLight] = [theme, theme === "light"];
      updateUrl(lastMessage);
    });
    document.body.append(sheet);
  });

  const sendQuery = () => model.send(location.search);
  addEventListener("popstate", sendQuery);
  addEventListener("pageshow", (event) => event.persisted && location.reload()); // its kernel has ended
  sendQuery();
}

export default { render };
