// Displays errors and warnings in the format of common/base/diagnostic.h.

// Captures a source line together with the following line, which has only a caret.
const EXCERPT_PATTERN = /^(.*\n[ \t]*\^)$\n?/m;

// Centers the caret whenever the width of its excerpt changes.
const excerptObserver = new ResizeObserver((entries) => {
  for (const { target } of entries) {
    const caret = /** @type {HTMLElement} */ (target.lastElementChild);
    target.scrollLeft = caret.offsetLeft - target.clientWidth / 2;
  }
});

/** @param {string} excerpt */
function createExcerptElement(excerpt) {
  const element = document.createElement("pre");
  element.append(excerpt.slice(0, -1), Object.assign(document.createElement("span"), { textContent: "^" }));
  excerptObserver.observe(element);
  return element;
}

/** @param {HTMLElement} element has the class "diagnostic" @param {string} text */
export function showDiagnostic(element, text) {
  if (element.dataset.text === text) return;
  element.dataset.text = text;
  const parts = text ? text.split(EXCERPT_PATTERN) : [];
  element.replaceChildren(...parts.map((part, index) => (index % 2 ? createExcerptElement(part) : part.trimEnd())));
}
