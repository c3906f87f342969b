// Displays one frame: its panels, its sentence and scores, and the code that reproduces it.
import { createElement } from "./element.js";
import { Plot } from "./plot.js";

const THEME_VARIABLES = { muted: "--color-foreground-muted", background: "--color-background-primary" };

export class Figure {
  plots = [];

  constructor() {
    this.canvas = createElement("div", { className: "vem-canvas" });
    this.sentence = createElement("p", { className: "vem-sentence", ariaLive: "polite" });
    this.scores = createElement("dl", { className: "vem-scores" });
    this.footnote = createElement("p");
    this.code = createElement("pre");
    this.caption = createElement("div", { className: "vem-caption" }, this.sentence, this.scores);
    const python = createElement(
      "details",
      {},
      createElement("summary", {}, "The same in Python"),
      this.code,
    );
    const footer = createElement("div", { className: "vem-footer" }, this.footnote, python);
    this.root = createElement("div", { className: "vem-picture" }, this.canvas, this.caption, footer);

    const updateTheme = () => {
      this.resolveColour = null;
      if (this.frame) this.show(this.frame, this.sequence);
    };
    new MutationObserver(updateTheme).observe(document.body, { attributeFilter: ["data-theme"] });
    matchMedia("(prefers-color-scheme: dark)").addEventListener("change", updateTheme);
  }

  show(frame, sequence) {
    // Within a sequence, text boxes keep their largest height, so that the panels do not move during Play.
    const boxes = [this.caption, ...this.plots.map((plot) => plot.heading)];
    const heights = boxes.map((box) => (sequence === this.sequence ? `${box.offsetHeight}px` : ""));
    for (const [index, box] of boxes.entries()) box.style.minHeight = heights[index];
    Object.assign(this, { frame, sequence });
    this.resolveColour ??= makeColourResolver();
    this.layOutPanels(frame);
    for (const [index, panel] of frame.panels.entries()) {
      this.plots[index].show(sequence.parts[panel], sequence, this.resolveColour);
    }
    setText(this.sentence, frame.sentence);
    if (this.scores.children.length !== frame.scores.length) {
      this.scores.replaceChildren(
        ...frame.scores.map(() => createElement("div", {}, createElement("dt"), createElement("dd"))),
      );
    }
    const texts = frame.scores.flat();
    for (const [index, node] of this.scores.querySelectorAll("dt, dd").entries()) setText(node, texts[index]);
    setText(this.footnote, frame.footnote);
    setText(this.code, frame.code);
  }

  /** Replace the panels with a message, so that an outdated plot is never left in view. */
  showMessage(sentence) {
    this.show({ grid: [""], panels: [], sentence, scores: [], footnote: "", code: "" });
  }

  /** Set up the CSS grid. Panel A's heading is in area a, in a row shared with its neighbours' headings. */
  layOutPanels({ grid, panels }) {
    const makeHeadingRow = (row, above = "") =>
      [...row].map((letter) => (above.includes(letter) ? letter : letter.toLowerCase()));
    const rows = grid.flatMap((row, index) => [makeHeadingRow(row, grid[index - 1]), [...row]]);
    const areas = rows.map((row) => `"${row.join(" ")}"`).join(" ");
    if (areas === this.areas) return;
    this.areas = this.canvas.style.gridTemplateAreas = areas;
    while (this.plots.length < panels.length) {
      this.plots.push(new Plot(String.fromCharCode(65 + this.plots.length)));
    }
    this.canvas.replaceChildren(...this.plots.slice(0, panels.length).map((plot) => plot.root));
  }
}

/** Return a function that maps a colour of the palette to the current theme's colour. */
function makeColourResolver() {
  const style = getComputedStyle(document.body);
  const cache = {};
  return (colour) => {
    cache[colour] ??=
      style.getPropertyValue(THEME_VARIABLES[colour] ?? `--vem-${colour.slice(1)}`).trim() || colour;
    return cache[colour];
  };
}

/** Set a node's text only if it differs, to avoid a new layout. */
function setText(node, text) {
  if (node.textContent !== text) node.textContent = text;
}
