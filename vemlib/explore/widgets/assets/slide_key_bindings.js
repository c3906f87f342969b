// A presentation remote sends PageDown and PageUp. Translate them to Space and Shift+Space, which the deck handles.
window.addEventListener(
  "keydown",
  (event) => {
    const cell = document.querySelector(".jp-Deck .jp-Cell.jp-mod-active");
    const hasModifier = event.ctrlKey || event.altKey || event.metaKey;
    if (!cell || hasModifier || !["PageDown", "PageUp"].includes(event.key)) return;
    event.preventDefault(); // otherwise a focused slider or menu would change
    event.stopImmediatePropagation(); // each run of the deck adds this listener again
    cell.focus(); // the deck takes keys only from a cell
    const space = { key: " ", code: "Space", keyCode: 32, shiftKey: event.key === "PageUp" };
    cell.dispatchEvent(new KeyboardEvent("keydown", { ...space, bubbles: true, cancelable: true }));
  },
  { capture: true },
);
