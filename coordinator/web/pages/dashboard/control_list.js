// A list whose rows have controls. No update moves a row under the pointer, and only one row is in the tab order.

import { updateList } from "../common/common.js";

const CONTROL_SELECTOR = "a, button, input";

/** @template Item */
export class ControlList {
  #list;
  #getKey;
  #updateRow;
  /** The displayed items, in order, by key. @type {Map<string, Item>} */
  #items = new Map();
  /** The row that is in the tab order. @type {Element | null} */
  #currentRow = null;

  /**
   * @param {HTMLElement} list see updateList in common.js
   * @param {(item: Item) => string} getKey
   * @param {(row: HTMLElement, item: Item, isNew: boolean) => void} updateRow
   */
  constructor(list, getKey, updateRow) {
    this.#list = list;
    this.#getKey = getKey;
    this.#updateRow = updateRow;
    list.addEventListener("focusin", (event) => {
      this.#setCurrentRow(/** @type {Element} */ (event.target).closest("[data-key]") ?? this.#currentRow);
    });
    list.addEventListener("keydown", (event) => this.#moveFocus(event));
  }

  /**
   * While the pointer is over the list, the rows keep their positions: new items are appended, and the row of an
   * item that is missing from `items` is disabled.
   * @param {Item[]} items @param {boolean} mustReorder overrides that, as for a change that the user requested
   */
  setItems(items, mustReorder = false) {
    const newItems = new Map(items.map((item) => [this.#getKey(item), item]));
    // After a tap on a touch screen, :hover matches until the next tap.
    const isHovered = this.#list.matches(":hover") && !matchMedia("(pointer: coarse)").matches;
    this.#items = isHovered && !mustReorder ? new Map([...this.#items, ...newItems]) : newItems;
    updateList(this.#list, [...this.#items.values()], this.#getKey, (row, item, isNew) => {
      if (isNew) setTabIndex(row, -1);
      row.inert = !newItems.has(this.#getKey(item));
      this.#updateRow(row, item, isNew);
    });
    if (!this.#currentRow?.matches("body [data-key]:not([inert])")) this.#setCurrentRow(this.#listRows()[0] ?? null);
  }

  #listRows() {
    return [...this.#list.querySelectorAll(":scope > :not([inert])")];
  }

  /** @param {Element | null} row */
  #setCurrentRow(row) {
    if (this.#currentRow) setTabIndex(this.#currentRow, -1);
    if (row) setTabIndex(row, 0);
    this.#currentRow = row;
  }

  /** Moves to another row on the keys Up, Down, Home and End. @param {KeyboardEvent} event */
  #moveFocus(event) {
    if (event.target instanceof HTMLInputElement || !this.#currentRow) return;
    const rows = this.#listRows();
    const index = rows.indexOf(this.#currentRow);
    const newIndex = { ArrowUp: index - 1, ArrowDown: index + 1, Home: 0, End: rows.length - 1 }[event.key];
    if (newIndex === undefined) return;
    event.preventDefault();
    /** @type {HTMLElement | undefined} */ (rows[newIndex]?.querySelector(CONTROL_SELECTOR))?.focus();
  }
}

/** @param {Element} row @param {number} tabIndex */
function setTabIndex(row, tabIndex) {
  for (const control of row.querySelectorAll(CONTROL_SELECTOR)) control.setAttribute("tabindex", String(tabIndex));
}
