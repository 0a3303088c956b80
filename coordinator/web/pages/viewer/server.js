// The connection to `tessera view`: requests that are retried, and the loops that detect edits and disconnection.

import { HttpError, HttpStatus, fetchJson, postRequest, setText, sleep } from "../common/common.js";

const RETRY_DELAY_MS = 500;
const MAX_CONFLICT_DELAY_MS = 5000;
// The sum of these two bounds the time until a hung server is reported.
const PING_INTERVAL_MS = 1000;
const PING_TIMEOUT_MS = 3000;
const MIN_REVISION_POLL_INTERVAL_MS = 250;
// Exceeds the time for which the server holds the request.
const REVISION_POLL_TIMEOUT_MS = 30_000;

export let isConnected = true;

/**
 * Posts `body` until the server answers it, and returns the result of `readResponse`. Retries a request that fails in
 * transit, or that another one supersedes, such as one from a second tab. Throws HttpError if the server rejects it.
 * @param {string} path @param {object} body @param {AbortSignal} [signal]
 * @param {(response: Response) => Promise<any>} readResponse
 */
export async function fetchWithRetry(path, body, signal, readResponse = (response) => response.json()) {
  for (let conflictDelayMs = 10; ;) {
    signal?.throwIfAborted();
    try {
      // `signal` does not abort the request, since that would close its connection.
      const result = await readResponse(await postRequest(path, body));
      if (!signal?.aborted) return result;
    } catch (error) {
      if (!(error instanceof HttpError) || error.status >= HttpStatus.SERVER_ERROR) {
        await sleep(RETRY_DELAY_MS);
      } else if (error.status === HttpStatus.CONFLICT) {
        // With exponential backoff, two tabs do not cancel each other's evaluation forever.
        body = { ...body, supersedes: false };
        await sleep(conflictDelayMs);
        conflictDelayMs = Math.min(2 * conflictDelayMs, MAX_CONFLICT_DELAY_MS);
      } else {
        throw error;
      }
    }
  }
}

/** Shows a banner while the server does not respond. */
export async function monitorConnection() {
  for (; ; await sleep(PING_INTERVAL_MS)) {
    if (document.hidden) continue;
    const error = await postRequest("ping", {}, AbortSignal.timeout(PING_TIMEOUT_MS)).then(
      () => undefined,
      (reason) => reason,
    );
    isConnected = error === undefined;
    const message =
      error?.status === HttpStatus.FORBIDDEN
        ? "tessera view has restarted. Open the new URL that it printed."
        : "tessera view does not respond. Retrying. If you restarted it, open the new URL that it printed.";
    setText("#connection-error", isConnected ? "" : message);
  }
}

/**
 * Long-polls the program's revision. A browser opens only six connections to a server, so the server holds the poll
 * of one tab at a time, and several tabs poll at MIN_REVISION_POLL_INTERVAL_MS.
 * @param {number} revision the current one @param {(revision: number) => void} onChange
 */
export async function watchRevision(revision, onChange) {
  for (;;) {
    const minInterval = sleep(MIN_REVISION_POLL_INTERVAL_MS);
    const timeout = AbortSignal.timeout(REVISION_POLL_TIMEOUT_MS);
    const latestRevision = await fetchJson("revision", { revision }, timeout).catch(() => revision);
    if (latestRevision === revision) await minInterval;
    else onChange((revision = latestRevision));
  }
}
