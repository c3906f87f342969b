// Adapts plots to their rendered size, and detects a lost connection to the kernel.
const HEARTBEAT_INTERVAL_MS = 2500;
const MAX_MISSED_HEARTBEATS = 3;

function hideOverlappingLabels(axis) {
  const labels = [...axis.querySelectorAll("span")];
  const boxes = labels.map((label) => label.getBoundingClientRect());
  const areDisjoint = (a, b) =>
    a.right + 4 <= b.left || b.right + 4 <= a.left || a.bottom - 2 <= b.top || b.bottom - 2 <= a.top;
  const visibleBoxes = [];
  // The first and last labels have priority, because they show the range of the axis.
  for (const index of new Set([labels.length - 1, ...labels.keys()])) {
    const hasRoom = visibleBoxes.every((box) => areDisjoint(box, boxes[index]));
    labels[index]?.style.setProperty("visibility", hasRoom ? "" : "hidden");
    if (hasRoom) visibleBoxes.push(boxes[index]);
  }
}

// bqplot redraws a third of a second after its frame changes size. Until then, scale the marks to their axes.
function scaleToFrame(area) {
  const box = `0 0 ${area.getAttribute("width")} ${area.getAttribute("height")}`;
  const svg = area.ownerSVGElement;
  if (box.includes("null") || !area.closest(".vem-plot")) return;
  svg.setAttribute("preserveAspectRatio", "none");
  svg.setAttribute("viewBox", box);
}

function watchPlots() {
  const resizeObserver = new ResizeObserver((entries) => {
    for (const { target } of entries)
      target.isConnected ? hideOverlappingLabels(target) : resizeObserver.unobserve(target);
  });
  function observePlotsIn(root) {
    for (const area of root.querySelectorAll(".plotarea_events")) scaleToFrame(area);
    for (const axis of root.querySelectorAll(".vem-axis")) resizeObserver.observe(axis); // also fires once immediately
  }
  new MutationObserver((changes) => {
    for (const { target, type, addedNodes } of changes) {
      if (type === "attributes" && target.matches(".plotarea_events")) scaleToFrame(target);
      for (const node of addedNodes) if (node.firstElementChild) observePlotsIn(node);
    }
  }).observe(document.body, { subtree: true, childList: true, attributeFilter: ["width", "height"] });
  observePlotsIn(document);
}

function watchKernel(model) {
  const notice = Object.assign(document.createElement("div"), { className: "vem-offline", role: "alert" });
  const reload = Object.assign(document.createElement("button"), { textContent: "Reload" });
  reload.addEventListener("click", () => location.reload());
  notice.append("This page has lost its connection to Python, so its controls do nothing.", reload);
  let missedHeartbeats = 0;
  model.on("msg:custom", () => {
    missedHeartbeats = 0;
    notice.remove();
  });
  // Count heartbeats and not seconds, so that the kernel has time to reply after the computer wakes from sleep.
  setInterval(() => {
    if (document.hidden) return;
    if (missedHeartbeats++ === MAX_MISSED_HEARTBEATS) document.body.append(notice);
    try {
      model.send("heartbeat-request");
    } catch {} // a heartbeat that cannot be sent counts as missed
  }, HEARTBEAT_INTERVAL_MS);
}

function initialize({ model }) {
  if (window.vemlibIsWatching) return; // one explorer does this for all on the page
  window.vemlibIsWatching = true;
  watchPlots();
  // In JupyterLab an unresponsive kernel may just be executing a cell.
  if ("voila" in document.body.dataset) watchKernel(model);
}

export default { initialize, render() {} };
