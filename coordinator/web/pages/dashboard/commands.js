// Sends the dashboard's commands, and asks for confirmation of those that cannot be undone.

import { HttpError, fetchJson, getElement, onSingleClick, setText, showNotice } from "../common/common.js";

// Removing many jobs deletes many files.
const COMMAND_TIMEOUT_MS = 60_000;
const CONFIRMED = "confirmed";

const dialog = getElement("#confirmation", HTMLDialogElement);
onSingleClick("#confirm", () => dialog.close(CONFIRMED));
// The second click of a double click that opened the dialog must not close it either.
onSingleClick("#go-back", () => dialog.close());

let onPollRequest = () => {};

/** Resolves at the next call of requestPoll. Only the latest promise does. */
export function waitForPollRequest() {
  return new Promise((resolve) => (onPollRequest = () => resolve(undefined)));
}

/** Reports that the page's data is out of date, so that the next poll starts at once. */
export function requestPoll() {
  onPollRequest();
}

/**
 * Returns the parsed response, or undefined after showing the error.
 * @param {string} path @param {object} body
 */
export async function sendCommand(path, body) {
  try {
    const response = await fetchJson(path, body, AbortSignal.timeout(COMMAND_TIMEOUT_MS));
    showNotice("");
    return response;
  } catch (error) {
    showNotice(error instanceof HttpError ? error.message : "The coordinator did not respond to the command.");
    return undefined;
  } finally {
    requestPoll();
  }
}

/**
 * Resolves to whether the user pressed the button that is labeled `action`.
 * @param {string} question @param {string} action @returns {Promise<boolean>}
 */
export function confirmAction(question, action) {
  setText("#question", question);
  setText("#confirm", action);
  dialog.returnValue = "";
  dialog.showModal();
  return new Promise((resolve) => {
    dialog.addEventListener("close", () => resolve(dialog.returnValue === CONFIRMED), { once: true });
  });
}
