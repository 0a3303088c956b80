// The list of jobs, with its filter and the job controls.

import { getElement, onClick, onSingleClick, setText, setVisible, showNotice } from "../common/common.js";
import { NumberField } from "../common/number_field.js";
import { confirmAction, requestPoll, sendCommand } from "./commands.js";
import { ControlList } from "./control_list.js";
import { formatCount, formatDuration, formatJobTitle, formatNumber } from "./format.js";

/**
 * @typedef {object} Job JobList.Job of proto/job.proto
 * @property {number} id
 * @property {string} name
 * @property {string} owner
 * @property {boolean} accessible
 * @property {string} scene
 * @property {string} state
 * @property {string} reason
 * @property {number} priority
 * @property {number} frames
 * @property {number} frames_done
 * @property {number} frames_failed
 * @property {number} progress
 * @property {number} disk_bytes
 * @property {boolean} stored
 * @property {number} [seconds_left]
 *
 * @typedef {{jobs: Job[], matchingJobCount: number, totalJobCount: number}} JobPage
 * @typedef {Job & {isSelected: boolean, hasWorkers: boolean}} JobRow
 */

const JOB_PAGE_SIZE = 100;
// Keeps a request under the server's size limit.
const MAX_JOBS_PER_COMMAND = 1000;
/** The label and verb of a job's first button, by job state. @type {Record<string, string | undefined>} */
const TOGGLE_VERBS = { running: "Pause", queued: "Pause", paused: "Resume", failed: "Retry", cancelled: "Retry" };
const FINISHED_STATES = ["done", "failed", "cancelled"];

const filterInput = getElement("#filter", HTMLInputElement);
/** @type {WeakMap<HTMLElement, NumberField>} */
const priorityFields = new WeakMap();
let jobLimit = JOB_PAGE_SIZE;
let displayedFilter = "";

/** @param {number[]} jobs @param {string} verb the name of a JobCommand.Verb, in any case */
const controlJobs = (jobs, verb, priority = 0) => sendCommand("control", { jobs, verb, priority });

/** @param {Job} job @param {string} verb "Cancel" or "Remove" */
async function discardJob(job, verb) {
  const consequence = verb === "Remove" ? " Its stored images are deleted." : "";
  if (await confirmAction(`${verb} job ${formatJobTitle(job)}, of ${job.owner}?${consequence}`, `${verb} job`)) {
    await controlJobs([job.id], verb);
  }
}

/** Removes exactly the jobs that the confirmation counted, and none that finish while it is open. */
async function removeFinishedJobs() {
  /** @type {{jobs: number[], owners: string[]} | undefined} */
  const removable = await sendCommand("removable-jobs", { filter: filterInput.value });
  if (!removable) return;
  const { jobs, owners } = removable;
  if (jobs.length === 0) return showNotice("The list has no finished job that you can remove.");
  const question = `Remove ${formatCount(jobs.length, "finished job")} of ${owners.join(", ")}?`;
  if (!(await confirmAction(`${question} Their stored images are deleted.`, "Remove jobs"))) return;
  while (jobs.length > 0 && (await controlJobs(jobs.splice(0, MAX_JOBS_PER_COMMAND), "remove")));
}

/** @param {HTMLElement} row @param {Job} job only its constant properties are used */
function initializeJobRow(row, job) {
  getElement("a", HTMLAnchorElement, row).href = `#${job.id}`;
  setText("a", formatJobTitle(job), row);
  setText(".owner", job.owner, row);
  getElement(".buttons", HTMLElement, row).classList.toggle("is-inaccessible", !job.accessible);
  /** @param {string} selector */
  const getVerb = (selector) => getElement(selector, HTMLElement, row).textContent ?? "";
  onSingleClick(".toggle", () => controlJobs([job.id], getVerb(".toggle")), row);
  onSingleClick(".discard", () => discardJob(job, getVerb(".discard")), row);
  const input = getElement("input", HTMLInputElement, row);
  input.disabled = !job.accessible;
  const field = new NumberField(input, (priority, isStale) => {
    if (!isStale) return controlJobs([job.id], "set_priority", priority);
    showNotice(`Priority ${priority} was not applied: that of job ${job.id} changed while you were typing.`);
    return requestPoll();
  });
  priorityFields.set(row, field);
}

/** @param {HTMLElement} row @param {JobRow} job @param {boolean} isNew */
function updateJobRow(row, job, isNew) {
  if (isNew) initializeJobRow(row, job);
  const summary = [`${formatNumber(job.frames_done)} of ${formatCount(job.frames, "frame")}`];
  if (job.frames_failed > 0) summary.push(`${formatNumber(job.frames_failed)} failed`);
  if (job.state === "running" && !job.hasWorkers) summary.push("no workers");
  else if (job.seconds_left !== undefined) summary.push(`${formatDuration(job.seconds_left)} left`);
  row.dataset.state = job.state;
  getElement("a", HTMLElement, row).ariaCurrent = String(job.isSelected);
  setText(".state", job.state, row);
  setText(".count", summary.join(" · "), row);
  setText(".reason", job.reason.split("\n")[0], row);
  setText(".toggle", TOGGLE_VERBS[job.state] ?? "Pause", row);
  setText(".discard", FINISHED_STATES.includes(job.state) ? "Remove" : "Cancel", row);
  getElement("progress", HTMLProgressElement, row).value = job.progress;
  getElement(".toggle", HTMLButtonElement, row).disabled = !TOGGLE_VERBS[job.state];
  priorityFields.get(row)?.setValue(job.priority);
}

const jobList = new ControlList(getElement("#jobs", HTMLElement), (job) => String(job.id), updateJobRow);

/** Returns the part of a status request that selects the listed jobs. */
export function getJobQuery() {
  return { filter: filterInput.value, jobLimit };
}

/** @param {JobPage} page @param {number | undefined} selectedJobId @param {boolean} hasWorkers */
export function showJobs({ jobs, matchingJobCount, totalJobCount }, selectedJobId, hasWorkers) {
  const rows = jobs.map((job) => ({ ...job, isSelected: job.id === selectedJobId, hasWorkers }));
  jobList.setItems(rows, displayedFilter !== filterInput.value);
  displayedFilter = filterInput.value;
  setVisible("#no-jobs", totalJobCount === 0);
  const countText = `Showing ${formatNumber(jobs.length)} of ${formatCount(totalJobCount, "job")}`;
  setText("#job-count", jobs.length < totalJobCount ? countText : "");
  setVisible("#more-jobs", jobs.length < matchingJobCount);
}

filterInput.addEventListener("input", requestPoll);
onSingleClick("#remove-finished", removeFinishedJobs);
onClick("#more-jobs", () => {
  jobLimit *= 2;
  requestPoll();
});
