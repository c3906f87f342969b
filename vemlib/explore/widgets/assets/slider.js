// A range input that stops at given values. See `DiscreteSlider` in inputs.py for the state that it shares.
function render({ model, el }) {
  const [name, readout, input] = ["span", "b", "input"].map((tag) => document.createElement(tag));
  name.textContent = input.ariaLabel = model.get("description");
  name.ariaHidden = readout.ariaHidden = "true"; // the input exposes both to screen readers
  input.type = "range";
  input.dataset.lmSuppressShortcuts = "true"; // otherwise JupyterLab intercepts the arrow keys
  el.append(name, readout, input);
  let isDragging = false;

  function updateReadout() {
    readout.textContent = input.ariaValueText = model.get("stops")[input.value][1];
    input.style.setProperty("--filled", `${(100 * input.value) / Math.max(input.max, 1)}%`);
  }

  // User input has priority: the kernel's value applies only after the drag has ended and the kernel has seen it.
  function updatePosition() {
    const { value, sequence } = model.get("kernel_state");
    const preferBrowserValue = isDragging || sequence < model.get("browser_state").sequence;
    const targetValue = preferBrowserValue ? model.get("browser_state").value : value;
    const stops = model.get("stops");
    const index = stops.findIndex(([stop]) => stop >= targetValue);
    input.max = stops.length - 1;
    input.value = index < 0 ? input.max : index;
    updateReadout();
  }

  input.addEventListener("input", () => {
    isDragging = input.matches(":active");
    const sequence = Math.max(model.get("browser_state").sequence, model.get("kernel_state").sequence) + 1;
    model.set("browser_state", { value: model.get("stops")[input.value][0], sequence });
    model.save_changes();
    updateReadout();
  });
  for (const event of ["change", "pointerup", "pointercancel", "blur"]) {
    input.addEventListener(event, () => {
      isDragging = false;
      setTimeout(updatePosition); // after the browser has finished with the event
    });
  }
  model.on("change:stops", updatePosition);
  model.on("change:kernel_state", updatePosition);
  updatePosition();
}

export default { render };
