// A native input for each kind of control. Its value is an index into the control's values.
import { createElement } from "./element.js";

/** Return `{root, input, index}` for a control that embedding.py describes. */
export function createControl({ kind, label, readouts = [""], start }) {
  const control = (FACTORIES[kind] ?? createSlider)(label, readouts);
  control.index = start;
  return control;
}

const FACTORIES = {
  Choice(label, readouts) {
    const input = createElement("select", { ariaLabel: label }, ...readouts.map((text) => new Option(text)));
    const root = createElement("label", { className: "vem-menu" }, createElement("span", {}, label), input);
    return wrapInput(root, input, "selectedIndex");
  },
  Toggle(label) {
    const input = createElement("input", { type: "checkbox" });
    return wrapInput(createElement("label", { className: "vem-toggle" }, input, label), input, "checked");
  },
};

function createSlider(label, readouts) {
  const input = createElement("input", { type: "range", ariaLabel: label, max: readouts.length - 1 });
  const readout = createElement("b");
  const root = createElement(
    "label",
    { className: "vem-slider" },
    createElement("span", {}, label),
    readout,
    input,
  );
  const control = wrapInput(root, input, "value", () => {
    // Reserving the width of the longest value keeps the slider from moving while it is dragged.
    readout.style.minWidth = `${Math.max(...control.readouts.map((text) => text.length))}ch`;
    readout.textContent = input.ariaValueText = control.readouts[control.index];
  });
  return Object.assign(control, { readouts });
}

/** Expose `input[property]` as a numeric `index`, and call `onChange` whenever it changes. */
function wrapInput(root, input, property, onChange = () => {}) {
  input.addEventListener("input", onChange);
  return {
    root,
    input,
    get index() {
      return Number(input[property]);
    },
    set index(index) {
      input[property] = index;
      onChange();
    },
  };
}
