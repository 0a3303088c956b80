// A number input that shows a value which can also change elsewhere, such as in the scene or on the coordinator.

import { showNotice } from "./common.js";

export class NumberField {
  #input;
  #value = NaN;
  /** Set while the input has uncommitted text: the value when the user began typing. @type {number | undefined} */
  #valueBeforeEdit;

  /**
   * Invalid text and Escape revert the input to the last value of `setValue`.
   * @param {HTMLInputElement} input
   * @param {(value: number, isStale: boolean) => unknown} onCommit receives only valid values. `isStale` is true if
   *   the value changed elsewhere while the user was typing.
   */
  constructor(input, onCommit) {
    this.#input = input;
    input.addEventListener("input", () => (this.#valueBeforeEdit ??= this.#value));
    input.addEventListener("change", () => {
      const isStale = !Object.is(this.#valueBeforeEdit ?? this.#value, this.#value);
      this.#valueBeforeEdit = undefined;
      if (!input.validity.valid || input.value === "") {
        showNotice(`${input.labels?.[0].textContent?.trim()} was not changed. ${input.validationMessage}`);
        this.#revertText();
      } else if (input.valueAsNumber !== this.#value) {
        onCommit((this.#value = input.valueAsNumber), isStale);
      }
    });
    // An edit that restores the original text fires no change event.
    input.addEventListener("blur", () => this.#revertText());
    input.addEventListener("keydown", (event) => event.key === "Escape" && this.#revertText());
    // Browsers step a focused number input on a wheel event, which is meant to scroll the page.
    input.addEventListener("wheel", (event) => input === document.activeElement && event.preventDefault(), {
      passive: false,
    });
  }

  /** Shows `value`, also while the input has the focus, unless it has uncommitted text. @param {number} value */
  setValue(value) {
    this.#value = value;
    if (this.#valueBeforeEdit === undefined && this.#input.valueAsNumber !== value) this.#revertText();
  }

  #revertText() {
    this.#valueBeforeEdit = undefined;
    this.#input.valueAsNumber = this.#value;
  }
}
