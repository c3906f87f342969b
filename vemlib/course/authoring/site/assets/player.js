// Plays an explorer's precomputed frames. embedding.py describes its views, their controls and their files.
import { createControl } from "./controls.js";
import { createElement } from "./element.js";
import { Figure } from "./figure.js";
import { loadSequence } from "./frame_loader.js";

const EARLY_MILLISECONDS = 4; // a frame that is due this soon is shown now, not one refresh late

export class Player {
  constructor(root) {
    const { title, question, views } = JSON.parse(root.dataset.config);
    Object.assign(this, { root, views, figure: new Figure() });
    this.menu = createControl({
      kind: "Choice",
      label: "Show me",
      readouts: views.map((view) => view.label),
      start: 0,
    });
    this.menu.root.hidden = views.length < 2;
    this.menu.input.oninput = () => {
      this.openView(this.menu.index);
      history.replaceState(null, "", `#${this.view.key}`);
    };
    this.playButton = createElement(
      "button",
      { className: "vem-primary", onclick: () => this.togglePlayback() },
      "Play",
    );
    this.stepButton = createElement(
      "button",
      { onclick: () => this.sequence && this.pauseAt(this.main.index + 1) },
      "Step",
    );
    this.resetButton = createElement("button", { onclick: () => this.openView(this.menu.index) }, "Reset");
    this.panel = createElement("div", { className: "vem-controls" });
    const questionText = createElement("p", {}, createElement("b", {}, title), " ", question);
    const heading = createElement("div", { className: "vem-question" }, questionText, this.menu.root);
    root.querySelector(".vem-stage").replaceChildren(heading, this.panel, this.figure.root);
    addEventListener("hashchange", () => this.openLinkedPreset());
    if (!this.openLinkedPreset()) this.openView(0);
  }

  /** Open the preset in the URL's fragment, and return whether this explorer has it. */
  openLinkedPreset() {
    const index = this.views.findIndex((view) => view.key && `#${view.key}` === location.hash);
    if (index < 0) return false;
    this.openView(index);
    this.root.scrollIntoView({ behavior: "instant" });
    return true;
  }

  openView(index) {
    this.pause();
    this.menu.index = index;
    this.view = this.views[index];
    const main = this.view.controls.find((control) => control.main);
    const controls = this.view.controls.map((control) =>
      createControl(control.main ? { ...control, start: 0 } : control),
    );
    this.main = controls[this.view.controls.indexOf(main)] ?? createControl({ label: "", start: 0 });
    this.secondaryControls = controls.filter((control) => control !== this.main);
    this.valueCounts = this.view.controls
      .filter((control) => !control.main)
      .map((control) => control.readouts.length);
    this.frameInterval = main?.frameInterval;
    this.requestedValue = main?.start ?? Infinity; // a run that ends before this value shows its last frame
    this.main.input.oninput = () => this.sequence && this.pauseAt(this.main.index);
    for (const control of this.secondaryControls) {
      control.input.oninput = () => this.updateSequence();
      control.root.onpointerenter = control.input.onfocus = () => this.prefetchSequences(control);
    }
    const fixed = this.view.fixed.map(([name, text]) =>
      createElement("div", {}, createElement("dt", {}, name), createElement("dd", {}, text)),
    );
    const focused = document.activeElement;
    this.panel.replaceChildren(
      createElement(
        "div",
        { className: "vem-row" },
        ...(this.frameInterval ? [this.playButton, this.stepButton] : []),
        this.resetButton,
      ),
      ...controls.map((control) => control.root),
      createElement("dl", { className: "vem-fixed" }, ...fixed),
    );
    if (focused === this.resetButton) focused.focus();
    this.updateSequence();
  }

  getSequenceUrl(indices = this.secondaryControls.map((control) => control.index)) {
    const fileIndex = indices.reduce((sum, index, position) => sum * this.valueCounts[position] + index, 0);
    return this.root.dataset.framesUrl + this.view.files[fileIndex];
  }

  /** Load the sequences for every value of a control that the user is about to change. */
  prefetchSequences(activeControl) {
    const valueCount = this.valueCounts[this.secondaryControls.indexOf(activeControl)];
    for (let index = 0; index < valueCount; index++) {
      const indices = this.secondaryControls.map((control) =>
        control === activeControl ? index : control.index,
      );
      loadSequence(this.getSequenceUrl(indices));
    }
  }

  async updateSequence() {
    const url = this.getSequenceUrl();
    this.sequence = null;
    this.root.ariaBusy = "true";
    const sequence = await loadSequence(url).catch(() => null);
    if (url !== this.getSequenceUrl()) return; // a control has changed meanwhile
    this.root.ariaBusy = "false";
    this.sequence = sequence;
    if (!sequence) {
      this.pause();
      this.figure.showMessage(
        "These pictures did not load. Check the connection and move a control, or reload the page.",
      );
      return;
    }
    this.main.readouts = sequence.frames.map((frame) => frame.readout);
    this.main.input.max = sequence.frames.length - 1;
    const index = sequence.frames.findIndex((frame) => frame.value >= this.requestedValue);
    this.showFrame(index < 0 ? sequence.frames.length - 1 : index);
  }

  pauseAt(index) {
    this.pause();
    this.seek(index);
  }

  /** Show a frame, and keep its value when another control changes. The last frame maps to the last frame. */
  seek(index) {
    const { frames } = this.sequence;
    const last = frames.length - 1;
    this.requestedValue = index < last ? frames[index].value : Infinity;
    this.showFrame(Math.min(index, last));
  }

  showFrame(index) {
    this.main.index = index;
    this.figure.show(this.sequence.frames[index], this.sequence);
  }

  togglePlayback() {
    if (this.animationRequest) return this.pause();
    if (!this.sequence) return;
    const isAtEnd = () => this.main.index === this.sequence.frames.length - 1;
    if (isAtEnd()) this.seek(0);
    this.playButton.textContent = "Pause";
    this.figure.sentence.ariaLive = "off"; // a screen reader gets the sentence on which Play ends
    let dueTime = performance.now() + this.frameInterval;
    const refresh = (now) => {
      this.animationRequest = requestAnimationFrame(refresh);
      if (!this.sequence || now < dueTime - EARLY_MILLISECONDS) return;
      dueTime = Math.max(dueTime + this.frameInterval, now);
      if (this.main.index >= this.sequence.frames.length - 2) this.pause();
      this.seek(this.main.index + 1);
    };
    this.animationRequest = requestAnimationFrame(refresh);
  }

  pause() {
    cancelAnimationFrame(this.animationRequest);
    this.animationRequest = 0;
    this.playButton.textContent = "Play";
    this.figure.sentence.ariaLive = "polite";
  }
}
