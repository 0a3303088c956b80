// DOM and HTTP helpers for both pages. Text enters the document only as textContent or as an attribute value.

export const HttpStatus = { FORBIDDEN: 403, CONFLICT: 409, GONE: 410, UNPROCESSABLE_CONTENT: 422, SERVER_ERROR: 500 };
const NOTICE_DURATION_MS = 8000;

let noticeTimeoutId = 0;

/**
 * Returns the first element under `root` that matches `selector`. Throws unless it is an instance of `type`.
 * @template {Element} T
 * @param {string} selector
 * @param {new () => T} type
 * @param {ParentNode} root
 */
export function getElement(selector, type, root = document) {
  const element = root.querySelector(selector);
  if (element instanceof type) return element;
  throw new Error(`no ${type.name} matches ${selector}`);
}

/**
 * Sets an element's text only if it differs, which preserves the selection and does not trigger screen readers.
 * @param {string} selector
 * @param {string | number} text
 * @param {ParentNode} root
 */
export function setText(selector, text, root = document) {
  const element = getElement(selector, HTMLElement, root);
  if (element.textContent !== String(text)) element.textContent = String(text);
}

/** @param {string} selector @param {boolean} isVisible @param {ParentNode} root */
export function setVisible(selector, isVisible, root = document) {
  getElement(selector, HTMLElement, root).hidden = !isVisible;
}

/** Shows `text` in a banner for NOTICE_DURATION_MS. An empty string hides the banner. @param {string} text */
export function showNotice(text) {
  setText("#notice", text);
  clearTimeout(noticeTimeoutId);
  noticeTimeoutId = setTimeout(() => setText("#notice", ""), NOTICE_DURATION_MS);
}

/** @param {string} selector @param {() => unknown} listener @param {ParentNode} root */
export function onClick(selector, listener, root = document) {
  getElement(selector, HTMLElement, root).addEventListener("click", listener);
}

/**
 * Like onClick, for an action that must not repeat: ignores the second click of a double click, and a held key.
 * @param {string} selector @param {() => unknown} listener @param {ParentNode} root
 */
export function onSingleClick(selector, listener, root = document) {
  const element = getElement(selector, HTMLElement, root);
  element.addEventListener("click", (event) => event.detail <= 1 && listener());
  element.addEventListener("keydown", (event) => event.repeat && event.key === "Enter" && event.preventDefault());
}

/**
 * Updates `list` to have one row per item. Rows are reused by key, and a focused row keeps the focus.
 * @template Item
 * @param {HTMLElement} list its data-row attribute is the id of the row template
 * @param {Item[]} items
 * @param {(item: Item) => string | number} getKey
 * @param {(row: HTMLElement, item: Item, isNew: boolean) => void} updateRow
 */
export function updateList(list, items, getKey, updateRow) {
  const template = getElement(`#${list.dataset.row}`, HTMLTemplateElement).content;
  const keys = items.map((item) => String(getKey(item)));
  const keySet = new Set(keys);
  const rowsByKey = new Map();
  for (const row of /** @type {HTMLElement[]} */ ([...list.children])) {
    if (keySet.has(row.dataset.key ?? "")) rowsByKey.set(row.dataset.key, row);
    else row.remove();
  }
  let nextRow = list.firstElementChild;
  items.forEach((item, index) => {
    const row = rowsByKey.get(keys[index]) ?? getElement("*", HTMLElement, document.importNode(template, true));
    row.dataset.key = keys[index];
    updateRow(row, item, !rowsByKey.has(keys[index]));
    // Moving the focused row would blur it, so the rows that precede it are moved instead.
    if (row === nextRow || row.contains(document.activeElement)) nextRow = row.nextElementSibling;
    else list.insertBefore(row, nextRow);
  });
}

/** An error response from the server. A request that gets no response throws another type. */
export class HttpError extends Error {
  /** @param {string} message the response body @param {number} status */
  constructor(message, status) {
    super(message);
    this.status = status;
  }
}

/**
 * Posts `body` as JSON and returns the response. Throws HttpError unless the status is 2xx.
 * @param {string} path @param {object} body @param {AbortSignal} [signal]
 */
export async function postRequest(path, body, signal) {
  const response = await fetch(path, { method: "POST", body: JSON.stringify(body), signal });
  if (!response.ok) throw new HttpError(await response.text(), response.status);
  return response;
}

/**
 * Like postRequest, but returns the parsed JSON of the response.
 * @param {string} path @param {object} body @param {AbortSignal} [signal]
 */
export async function fetchJson(path, body, signal) {
  return (await postRequest(path, body, signal)).json();
}

/** @param {number} milliseconds */
export function sleep(milliseconds) {
  return new Promise((resolve) => setTimeout(resolve, milliseconds));
}

/** @param {number} value @param {number} min @param {number} max */
export function clamp(value, min, max) {
  return Math.min(Math.max(value, min), max);
}
