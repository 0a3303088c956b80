// The dashboard's entry point: polls the coordinator while the page is visible, and updates each section.

import { HttpError, HttpStatus, fetchJson, getElement, setText, setVisible, sleep } from "../common/common.js";
import { requestPoll, waitForPollRequest } from "./commands.js";
import { diagnosticLimit, showJobDetail } from "./job_detail.js";
import { getJobQuery, showJobs } from "./job_list.js";
import { showWorkers } from "./worker_list.js";

/**
 * @typedef {object} Session
 * @property {string} user
 * @property {boolean} isAdministrator
 * @property {string} joinOption the user's --join option, quoted for a shell
 * @property {string} workerJoinOption empty unless `isAdministrator` is set
 *
 * @typedef {object} ClusterStatus
 * @property {Session} session
 * @property {import("./job_list.js").JobPage} jobPage
 * @property {import("./worker_list.js").Worker[]} workers
 * @property {import("./job_detail.js").JobDetail} [detail]
 */

const POLL_INTERVAL_MS = 500;
// A request to a suspended or unreachable coordinator would otherwise never fail.
const POLL_TIMEOUT_MS = 4000;

/** The job in the URL's fragment, or else the coordinator's choice. @type {number | undefined} */
let selectedJobId;
let joinOption = "";
let lastUpdateTime = new Date();

/** @param {Session} session */
function showSession(session) {
  joinOption = session.joinOption;
  setText("#user", session.user);
  setText("#submit-command", `tessera submit SCENE ${joinOption}`);
  setText("#worker-command", `tessera-worker ${session.workerJoinOption}`);
  setVisible("#worker-help", session.isAdministrator);
  getElement("#worker-table", HTMLElement).classList.toggle("has-controls", session.isAdministrator);
}

/** @param {ClusterStatus} status @param {number} requestedJobId */
function showStatus({ session, jobPage, workers, detail }, requestedJobId) {
  selectedJobId = detail?.job.id;
  showSession(session);
  showJobs(
    jobPage,
    selectedJobId,
    workers.some((worker) => worker.connected),
  );
  showWorkers(workers);
  showJobDetail(detail);
  setText("#missing-job", `Job ${requestedJobId} does not exist. It may have been removed.`);
  setVisible("#missing-job", requestedJobId > 0 && !detail);
}

/** @param {unknown} error */
function formatConnectionError(error) {
  const lastUpdate = `Last updated at ${lastUpdateTime.toLocaleTimeString()}.`;
  if (!(error instanceof HttpError)) return `Disconnected from the coordinator. ${lastUpdate} Retrying.`;
  if (error.status !== HttpStatus.FORBIDDEN) return `${error.message}. ${lastUpdate}`;
  return `The coordinator has restarted, so this page's address has expired. For a new one, run: tessera dashboard ${joinOption}`;
}

// Pins the selection once the user interacts with the job panel, so that another job cannot replace it.
getElement("#job", HTMLElement).addEventListener("focusin", () => history.replaceState(null, "", `#${selectedJobId}`));
addEventListener("hashchange", requestPoll);
document.addEventListener("visibilitychange", requestPoll);
for (;;) {
  let isOutdated = false;
  const pollRequested = waitForPollRequest().then(() => (isOutdated = true));
  if (document.hidden) {
    await pollRequested;
    continue;
  }
  try {
    const job = Math.max(Number.parseInt(location.hash.slice(1), 10) || 0, 0);
    const request = { job, diagnosticLimit, ...getJobQuery() };
    const status = await fetchJson("status", request, AbortSignal.timeout(POLL_TIMEOUT_MS));
    // A response that predates a command would revert that command's control.
    if (!isOutdated) showStatus(status, job);
    lastUpdateTime = new Date();
    setText("#connection-error", "");
  } catch (error) {
    setText("#connection-error", formatConnectionError(error));
  }
  await Promise.race([pollRequested, sleep(POLL_INTERVAL_MS)]);
}
