// The site's one script.
import { Player } from "./player.js";

for (const root of document.querySelectorAll(".vem-player")) root.player = new Player(root);

// Code or a table that is wider than the page scrolls in its own box, which the keyboard must be able to reach.
const overflowObserver = new ResizeObserver((entries) => {
  for (const { target } of entries) {
    if (target.scrollWidth > target.clientWidth) target.tabIndex = 0;
    else target.removeAttribute("tabindex");
  }
});
for (const box of document.querySelectorAll("pre, .table-wrapper, .output, .katex-display, .sig"))
  overflowObserver.observe(box);

// Sphinx's captions lack a level, and MyST-NB gives collapsed cells an accessible name that differs from their text.
for (const caption of document.querySelectorAll(".caption[role=heading]")) caption.ariaLevel = "2";
for (const summary of document.querySelectorAll("details.hide > summary"))
  summary.removeAttribute("aria-label");
