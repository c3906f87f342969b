// Checkboxes with plain-text labels. Those of ipywidgets would typeset a name between two dollar signs.
function render({ model, el }) {
  const createElement = (tag, properties) => Object.assign(document.createElement(tag), properties);
  function renderItems() {
    const list = createElement("fieldset");
    list.append(createElement("legend", { textContent: model.get("description") }));
    for (const { name, note, usable } of model.get("items")) {
      const label = list.appendChild(createElement("label"));
      label.append(
        createElement("input", { type: "checkbox", value: name, disabled: !usable }),
        createElement("span", { textContent: name }),
        createElement("small", { textContent: note }),
      );
    }
    el.replaceChildren(list);
    updateChecked();
  }
  function updateChecked() {
    for (const checkbox of el.querySelectorAll("input"))
      checkbox.checked = model.get("value").includes(checkbox.value);
  }
  el.addEventListener("change", () => {
    model.set(
      "value",
      [...el.querySelectorAll(":checked")].map((checkbox) => checkbox.value),
    );
    model.save_changes();
  });
  model.on("change:items", renderItems);
  model.on("change:value", updateChecked);
  renderItems();
}

export default { render };
