// Draws one panel with Chart.js. Both scales run from 0 to 1, since Python has positioned every mark and tick.
import { Chart, Filler, LinearScale, LineController, LineElement, PointElement } from "chart.js";
import { createElement } from "./element.js";
import { decodePoints } from "./frame_loader.js";

Chart.register(Filler, LinearScale, LineController, LineElement, PointElement);
Chart.defaults.font.size = 13;

const DASHES = { dashed: [8, 5], dotted: [2, 3] };
const CHARACTER_WIDTH = 7; // pixels, approximately
const GRID_COLOUR = "#8a94a040";

export class Plot {
  constructor(letter) {
    this.heading = createElement("div", {
      className: "vem-heading",
      style: `grid-area: ${letter.toLowerCase()}`,
    });
    this.canvas = createElement("canvas", { role: "img" });
    const frame = createElement(
      "div",
      { className: "vem-frame", style: `grid-area: ${letter}` },
      this.canvas,
    );
    this.root = createElement("div", { className: "vem-plot" }, this.heading, frame);
  }

  /** Draw `panel`. `resolveColour` maps a colour of the palette to the current theme's colour. */
  show(panel, sequence, resolveColour) {
    if (panel === this.panel && resolveColour === this.resolveColour) return;
    const marks = panel.marks.map((index) => sequence.parts[index]);
    const axes = { x: sequence.parts[panel.x], y: sequence.parts[panel.y] };
    const previousMarks = this.resolveColour === resolveColour ? this.marks : [];
    if (sequence !== this.sequence) this.maxAxisWidth = 0;
    Object.assign(this, { panel, sequence, marks, axes, resolveColour });
    this.updateHeading();
    this.chart ??= this.createChart();
    // Chart.js caches its calculations for a dataset as long as that is the same object.
    const { datasets } = this.chart.data;
    datasets.length = Math.min(datasets.length, marks.length);
    const styles = marks.map((mark) => makeDatasetStyle(mark, resolveColour));
    const changedIndices = [...marks.keys()].filter((index) => marks[index] !== previousMarks[index]);
    for (const index of changedIndices) {
      const data = decodePoints(marks[index], sequence);
      datasets[index] = Object.assign(datasets[index] ?? {}, styles[index], { data, order: -index });
    }
    const layoutKey = JSON.stringify([axes, styles, resolveColour("muted")]);
    if (layoutKey !== this.layoutKey) {
      this.layoutKey = layoutKey;
      return this.chart.update("none");
    }
    // Usually only the marks move. Skipping the layout of the axes saves about half of the time.
    for (const index of changedIndices) {
      const { controller } = this.chart.getDatasetMeta(index);
      controller.buildOrUpdateElements();
      controller.update("none");
    }
    this.chart.draw();
  }

  /** Write the title and the legend above the panel, where they hide nothing. */
  updateHeading() {
    const labelledMarks = this.marks.filter((mark) => mark.label);
    const { title } = this.panel;
    const styles = labelledMarks.map((mark) => ({
      className: `vem-${mark.style ?? (mark.hollow ? "hollow" : mark.kind.toLowerCase())}`,
      style: `color: ${this.resolveColour(mark.colour)}; opacity: ${mark.opacity + 0.15}`,
    }));
    const labels = labelledMarks.map((mark) => mark.label);
    const { x, y } = this.axes;
    const phrases = [title, y.label && x.label && `${y.label} against ${x.label}`, labels.join(", ")];
    const description = phrases.filter(Boolean).join(". ") || "A plot";
    const heading = JSON.stringify([description, styles]);
    if (heading === this.headingKey) return;
    this.headingKey = heading;
    this.canvas.ariaLabel = description;
    const legend = labels.map((label, index) =>
      createElement("span", {}, createElement("i", styles[index]), label),
    );
    this.heading.replaceChildren(...(title ? [createElement("b", {}, title)] : []), ...legend);
  }

  createChart() {
    const scale = (name) => ({
      type: "linear",
      min: 0,
      max: 1,
      beforeUpdate: ({ options }) => {
        const color = this.resolveColour("muted");
        const { label } = this.axes[name];
        if (options.title.text === label && options.ticks.color === color) return;
        Object.assign(options.title, { text: label, display: Boolean(label), color });
        options.ticks.color = color;
      },
      afterBuildTicks: (scale) => {
        scale.ticks = this.axes[name].ticks.map(([value]) => ({ value }));
      },
      afterFit: (scale) => {
        // Ticks change during Play. Keeping the largest width so far stops the panel from jittering.
        if (name === "y") scale.width = this.maxAxisWidth = Math.max(this.maxAxisWidth, scale.width);
      },
      ticks: { callback: (_, index) => this.axes[name].ticks[index][1], maxRotation: 0, autoSkipPadding: 4 },
      title: { padding: 0 },
      grid: { color: GRID_COLOUR, tickLength: 4 },
      border: { color: GRID_COLOUR },
    });
    return new Chart(this.canvas, {
      type: "line",
      options: {
        animation: false,
        events: [],
        maintainAspectRatio: false,
        layout: { autoPadding: false, padding: { top: 6, right: 8 } },
        scales: { x: scale("x"), y: scale("y") },
      },
      plugins: [
        {
          id: "overlays",
          afterLayout: alignAxisTitle,
          afterDatasetsDraw: (chart) => this.drawOverlays(chart),
        },
      ],
    });
  }

  /** Draw what Chart.js has no dataset for: text, and the hatching over a margin that is not to scale. */
  drawOverlays({ ctx, scales: { x, y } }) {
    ctx.save();
    Object.assign(ctx, {
      font: `13px ${Chart.defaults.font.family}`,
      textAlign: "center",
      textBaseline: "middle",
    });
    this.marks.forEach((mark, index) => {
      if (mark.kind !== "Text") return;
      const [position] = this.chart.getDatasetMeta(index).data;
      ctx.fillStyle = this.resolveColour(mark.colour);
      ctx.fillText(mark.text, position.x, position.y);
    });
    const xMargins = this.axes.x.margins.map((margin) => [margin, [0, 1]]);
    for (const [xs, ys] of [...xMargins, ...this.axes.y.margins.map((margin) => [[0, 1], margin])]) {
      const [left, right] = xs.map((position) => x.getPixelForValue(position));
      const [bottom, top] = ys.map((position) => y.getPixelForValue(position));
      ctx.fillStyle = createHatchPattern(ctx, this.resolveColour("background"));
      ctx.fillRect(left, top, right - left, bottom - top);
    }
    ctx.restore();
  }
}

/** Align a y-axis title that is longer than its axis to the top, so that the canvas does not clip it. */
function alignAxisTitle({ scales: { y } }) {
  const { title } = y.options;
  const align = title.text.length * CHARACTER_WIDTH > y.height ? "end" : "center";
  if (title.align !== align) title.align = align;
}

/** Return the settings with which a line dataset draws a mark of any kind. */
function makeDatasetStyle(mark, resolveColour) {
  const colour = withOpacity(resolveColour(mark.colour), mark.opacity);
  const filled = mark.kind === "Band" || mark.kind === "Bars";
  return {
    showLine: filled || mark.kind === "Line",
    fill: filled && "shape",
    borderColor: colour,
    borderWidth: mark.width ?? 0,
    borderDash: DASHES[mark.style] ?? [],
    borderJoinStyle: "round",
    backgroundColor: mark.hollow ? "transparent" : colour,
    pointRadius: (mark.size ?? 0) / 2,
    pointBorderWidth: mark.hollow ? 1.5 : 0,
    clip: 8,
  };
}

/** Return a colour such as #0072b2 with an opacity. */
function withOpacity(colour, opacity) {
  return (
    colour +
    Math.round(256 + 255 * opacity)
      .toString(16)
      .slice(1)
  );
}

function createHatchPattern(context, background) {
  const tile = new OffscreenCanvas(8, 8);
  const tileContext = Object.assign(tile.getContext("2d"), {
    fillStyle: withOpacity(background, 0.6),
    strokeStyle: "#8a94a070",
  });
  tileContext.fillRect(0, 0, 8, 8);
  tileContext.stroke(new Path2D("M0 8L8 0"));
  return context.createPattern(tile, "repeat");
}
