// Returns the state of the visible explorer, for dom_snapshot.py. Positions are axes coordinates, from 0 to 1.
export default function takeSnapshot() {
  const isVisible = (node) => node.checkVisibility({ visibilityProperty: true });
  const queryVisible = (root, selector) => [...root.querySelectorAll(selector)].filter(isVisible);
  const [page] = queryVisible(document, ".vem-explorer");
  if (!page) return null;
  const getBounds = (node) => node.getBoundingClientRect();
  const getText = (root, selector) => queryVisible(root, selector)[0]?.textContent ?? null;

  function readPlot(root) {
    const area = getBounds(root.querySelector(".vem-axis"));
    const toAxesCoordinates = ({ x, y }) => [(x - area.left) / area.width, (area.bottom - y) / area.height];
    const getPosition = (node, x = 0, y = 0) =>
      toAxesCoordinates(new DOMPoint(x, y).matrixTransform(node.getScreenCTM()));
    const getVertices = (path) =>
      [...(path.getAttribute("d") ?? "").matchAll(/[ML]([^,]+),([^MLZ]+)/g)].map(([, x, y]) =>
        getPosition(path, +x, +y),
      );
    const readAxis = (node) => ({
      label: node.querySelector("b").textContent,
      margins: node.querySelectorAll("i").length,
      ticks: [...node.querySelectorAll("div")].map((line) => {
        const label = line.querySelector("span");
        const box = isVisible(label) ? getBounds(label).toJSON() : null;
        return { text: label.textContent, position: toAxesCoordinates(getBounds(line)), box };
      }),
    });
    return {
      size: [area.width, area.height],
      box: getBounds(root).toJSON(),
      heading: getText(root, ".vem-heading"),
      axes: [...root.querySelectorAll(".vem-axis")].map(readAxis),
      marks: [...root.querySelectorAll("g[clip-path]")].map((mark) => [
        ...[...mark.querySelectorAll("path.line")].flatMap(getVertices),
        ...[...mark.querySelectorAll(".object_grp")].map((point) => getPosition(point)),
      ]),
    };
  }

  // Find text that is clipped.
  const context = document.createElement("canvas").getContext("2d");
  const clippedOptions = queryVisible(page, "select:not([multiple])").flatMap((select) => {
    context.font = getComputedStyle(select).font;
    const arrowWidth = 22;
    return [...select.options].filter(
      (option) => context.measureText(option.text).width > select.clientWidth - arrowWidth,
    );
  });
  const overflowingNodes = [
    ...queryVisible(page, ".vem-slider > *, .vem-caption > div"),
    ...queryVisible(document, ".vem-dashboard .widget-box").filter(
      (box) => getComputedStyle(box).overflowY === "hidden",
    ),
    ...(innerHeight >= 720 && innerWidth >= 1280 ? queryVisible(document, ".vem-pages, .vem-controls") : []),
  ].filter((node) => node.scrollWidth > node.clientWidth + 1 || node.scrollHeight > node.clientHeight + 2);

  const readByLabel = (selector, value) =>
    Object.fromEntries(
      queryVisible(page, selector).map((node) => [node.querySelector("label").textContent, value(node)]),
    );
  return {
    title: getText(page, ".vem-question b"),
    sliders: Object.fromEntries(
      queryVisible(page, ".vem-slider:has(input)").map((slider) => {
        const { ariaLabel, ariaValueText, value, max } = slider.querySelector("input");
        return [ariaLabel, { readout: getText(slider, "b"), ariaValueText, index: +value, maxIndex: +max }];
      }),
    ),
    menus: readByLabel(".widget-dropdown", (node) =>
      node.querySelector("select").selectedOptions[0]?.text.replaceAll("\u00a0", " "),
    ),
    checkboxes: queryVisible(page, ".widget-checkbox input").map((box) => box.checked),
    seed: page.querySelector(".vem-sample input").value,
    playLabel: getText(page, "button.vem-primary:not(.widget-upload)"),
    error: getText(page, ".vem-error"),
    sentence: getText(page, ".vem-caption p"),
    scores: queryVisible(page, ".vem-scores div").map((score) => [
      getText(score, "small"),
      getText(score, "b"),
    ]),
    footnote: getText(page, ".vem-footer .widget-html-content"),
    code: page.querySelector(".vem-code").textContent.trim(),
    plots: page.querySelector(".vem-blank")
      ? []
      : queryVisible(page, ".vem-plot:has(.vem-axis)").map(readPlot),
    clipped: [...clippedOptions, ...overflowingNodes].map(
      (node) => `${node.className}: ${node.textContent.slice(0, 60)}`,
    ),
  };
}
