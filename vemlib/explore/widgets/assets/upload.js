// A button that sends a file to the kernel. The size is checked here, so that a large file is never transferred.
function render({ model, el }) {
  const input = Object.assign(document.createElement("input"), { type: "file", hidden: true });
  const button = Object.assign(document.createElement("button"), {
    className: "jupyter-button vem-upload",
    textContent: "Upload a table",
  });
  el.append(button, input);
  button.addEventListener("click", () => input.click());
  input.addEventListener("change", async () => {
    const [file] = input.files;
    if (!file) return;
    const content = file.size <= model.get("max_bytes") ? [await file.arrayBuffer()] : [];
    model.send(file.name, undefined, content);
    input.value = ""; // otherwise selecting the same file name again would fire no "change" event
  });
}

export default { render };
