#include "coordinator/cli/man_page_texts.h"

namespace tessera::cli {
namespace {

using cli_support::ManPageFile;

constexpr ManPageFile kClientJoinFile = {
    "~/.local/state/tessera/join.json",
    "The default join file for clients. It contains a secret that authorizes every command."};
constexpr ManPageFile kWorkerJoinFile = {
    "~/.local/state/tessera/worker.json",
    "The default join file for workers and launchers. Its secret authorizes only workers."};
constexpr ManPageFile kIdentityFile = {"~/.local/state/tessera/identity.json",
                                       "The coordinator's certificate, private key and secrets."};
constexpr ManPageFile kJobDatabase = {"~/.local/state/tessera/jobs.sqlite", "The submitted jobs."};
constexpr ManPageFile kJobDirectory = {"~/.local/state/tessera/jobs/",
                                       "The images of the submitted jobs."};
constexpr ManPageFile kLaunchRecords = {
    "~/.local/state/tessera/launched/",
    "A record of each host and Slurm job that has been launched and not yet stopped."};
constexpr ManPageFile kWorkerCache = {"~/.cache/tessera/",
                                      "On each host, the copy of the worker and its libraries."};
constexpr ManPageFile kSshWorkerLogs = {"~/.local/state/tessera/workers/",
                                        "On each host, the worker's log and process ID."};
constexpr ManPageFile kSlurmLogs = {"~/.local/state/tessera/slurm/", "The log of each task."};
constexpr ManPageFile kGallery = {"share/tessera/scenes/",
                                  "Example scenes, under the installation prefix."};
constexpr ManPageFile kTempFiles = {
    ".tessera-*.part",
    "In the output directory, an image that is being written. It is renamed when it is complete."};

constexpr const char* kProgramDescription =
    R"(Tessera is a ray tracer for scenes written in GML. It divides each image into tiles, and
renders them on this machine, on hosts that it reaches over ssh, or on a cluster with a long-running
coordinator. The output is identical, byte for byte, on any number of machines and threads.

Results go to standard output. Progress and messages go to standard error.)";

constexpr const char* kRenderDescription =
    R"(Evaluates SCENE, renders an image for each call of the `render` operator, and prints the name
of each file that it writes. With --frames, the scene is evaluated once per frame; an error in one
frame does not stop the others.

By default it renders in this process. With --hosts it starts workers over ssh for this render, and
with --join it uses a running coordinator. The job ends when the command exits; use `tessera submit`
for a job that must outlive it.)";

constexpr const char* kCheckDescription =
    R"(Evaluates each SCENE, tests its surface functions at a few points, and lists the images that it
would render. It traces no rays and writes no files. The exit status is 1 if any scene has an error.)";

constexpr const char* kViewDescription =
    R"(Starts an HTTP server for an interactive viewer of SCENE, prints its URL, and opens it in a
browser. The viewer renders progressively, and reloads the scene when one of its files changes. The
URL contains an access token. The command runs until it is interrupted.)";

constexpr const char* kServeDescription =
    R"(Runs a coordinator, which queues jobs, assigns their tiles to workers and stores the resulting
images. It also serves a dashboard and metrics over HTTP. Submitted jobs continue after a restart.

Clients and workers connect over TLS, with the join files that the coordinator writes to its state
directory. Copy worker.json to each worker's host. join.json is the administrator's, and
`tessera user add` prints one for each other user.)";

constexpr const char* kSubmitDescription =
    R"(Compiles SCENE and evaluates its first frame, uploads those of its files that the coordinator
lacks, and prints the job ID. The job runs without a client. Use `tessera wait` to download its
images.)";

constexpr const char* kWaitDescription =
    R"(Downloads each image of JOB when it is complete, and exits when the job ends. It skips images
that are already in the output directory, and keeps images that are newer than the job unless
--overwrite is given. Interrupting the command does not affect the job.)";

constexpr const char* kFetchDescription =
    R"(Downloads the images that JOB has finished, and exits without waiting for the others. It treats
existing files as `tessera wait` does. The exit status is 1 if a selected frame has failed.)";

constexpr const char* kJobsDescription =
    R"(Lists the coordinator's jobs, with their name, state, priority, progress, disk use, owner and any
error. Given JOB, it shows that job's options, times, CPU seconds, the share of each worker, who did
what to it, its warnings, and its failed frames grouped by error.)";

constexpr const char* kDashboardDescription =
    R"(Prints the URL of the coordinator's dashboard for the user of the join file, and opens it in a
browser. The URL contains an access token, which is valid until the coordinator restarts.)";

constexpr const char* kUserDescription =
    R"(Manages the users of a coordinator. Each user has a join file and a disk quota, gets an equal
share of the workers, and controls only their own jobs. Except for `list`, these commands need the
administrator's join.json.)";

constexpr const char* kUserAddDescription =
    R"(Adds the user NAME, and prints the user's join file, which cannot be printed again. If standard
output is a file, it is made readable only by its owner.)";

constexpr const char* kUserListDescription =
    R"(Lists the users, with the number, disk use and CPU seconds of their jobs, and their quotas. Only
the administrator sees other users.)";

constexpr const char* kUserQuotaDescription =
    R"(Sets the disk quota of the user NAME. Jobs that the old quota paused need `tessera resume`.)";

constexpr const char* kUserRenewDescription =
    R"(Prints a new join file for the user NAME, who keeps their jobs. The old file stops working.)";

constexpr const char* kUserRemoveDescription =
    R"(Revokes the join file of the user NAME, and cancels the user's unfinished jobs. The jobs and
their images stay until the administrator removes them.)";

constexpr const char* kWorkersDescription =
    R"(Lists the coordinator's workers, with their address, thread count, instruction set and state.
The state is idle, busy, late if a batch is overdue, drained, in-use (--when-idle), off-hours
(--hours), or offline for a day after a worker disconnects.)";

constexpr const char* kDrainDescription =
    R"(Cancels the batches of each WORKER, which other workers then render, and assigns it no more
until `tessera undrain`, even if the worker or the coordinator restarts. Only the administrator may
drain a worker.)";

constexpr const char* kUndrainDescription =
    R"(Lets the coordinator assign batches to each WORKER again, after `tessera drain`.)";

constexpr const char* kPauseDescription =
    R"(Stops each JOB until `tessera resume`. A job keeps the pixels that have been rendered. A range
selects the jobs in it that are yours and have not ended.)";

constexpr const char* kResumeDescription =
    R"(Continues each JOB, after `tessera pause`, a full disk or a full quota.)";

constexpr const char* kCancelDescription =
    R"(Stops each JOB. The coordinator keeps its finished frames, and `tessera retry` renders the
others.)";

constexpr const char* kRetryDescription =
    R"(Restarts each JOB, which must have ended. Only its failed and missing frames are rendered, and
those whose stored images have been lost.)";

constexpr const char* kRemoveDescription =
    R"(Deletes each JOB, which must have ended, and the coordinator's copies of its images. Images
that have been downloaded are not affected. --finished and --older-than select among the given jobs
or, if there are none, among all of your own.)";

constexpr const char* kPriorityDescription =
    R"(Sets the priority of JOB to N, which may be negative. A user's jobs with a higher priority
receive that user's share of the workers first. A priority that the administrator sets also ranks the
job among all users' jobs. The default priority is 0.)";

constexpr const char* kLaunchDescription =
    R"(Starts workers over ssh or through Slurm, for a coordinator that is already running. Tessera
need not be installed on the hosts: the launcher copies the worker and its libraries. Use
`tessera stop` to terminate the workers.)";

constexpr const char* kLaunchSshDescription =
    R"(Starts a worker on each host in FILE, and prints a status line for each. ssh must be able to log
in without a password. The workers outlive the ssh sessions, and run until `tessera stop`. The
command fails only if no host has a worker afterwards.

Each line of FILE is [user@]host[:port] [threads=N], and # starts a comment.)";

constexpr const char* kLaunchSlurmDescription =
    R"(Submits a Slurm job array with one task per worker, and prints its job ID. Each task has a whole
node, unless SBATCH_OPTIONS request part of one. The nodes must share this machine's home directory.
A worker exits, and releases its allocation, when no job has been running for the time given by
--exit-when-idle.)";

constexpr const char* kStopDescription =
    R"(Terminates the workers that `tessera launch` has started for this user, over ssh or through
Slurm. It does not need a running coordinator. The record of an unreachable host is kept, so that
the next `tessera stop` retries it.)";

}  // namespace

cli_support::ManPageTexts GetManPageTexts() {
  return {
      {"tessera", {kProgramDescription, {kClientJoinFile, kWorkerJoinFile, kGallery}}},
      {"tessera-render", {kRenderDescription, {kTempFiles, kWorkerCache, kGallery}}},
      {"tessera-check", {kCheckDescription, {kGallery}}},
      {"tessera-view", {kViewDescription, {kGallery}}},
      {"tessera-serve",
       {kServeDescription,
        {kClientJoinFile, kWorkerJoinFile, kIdentityFile, kJobDatabase, kJobDirectory}}},
      {"tessera-submit", {kSubmitDescription, {kClientJoinFile}}},
      {"tessera-wait", {kWaitDescription, {kClientJoinFile, kTempFiles}}},
      {"tessera-fetch", {kFetchDescription, {kClientJoinFile, kTempFiles}}},
      {"tessera-jobs", {kJobsDescription, {kClientJoinFile}}},
      {"tessera-workers", {kWorkersDescription, {kClientJoinFile}}},
      {"tessera-drain", {kDrainDescription, {kClientJoinFile}}},
      {"tessera-undrain", {kUndrainDescription, {kClientJoinFile}}},
      {"tessera-dashboard", {kDashboardDescription, {kClientJoinFile}}},
      {"tessera-pause", {kPauseDescription, {kClientJoinFile}}},
      {"tessera-resume", {kResumeDescription, {kClientJoinFile}}},
      {"tessera-cancel", {kCancelDescription, {kClientJoinFile}}},
      {"tessera-retry", {kRetryDescription, {kClientJoinFile}}},
      {"tessera-remove", {kRemoveDescription, {kClientJoinFile}}},
      {"tessera-priority", {kPriorityDescription, {kClientJoinFile}}},
      {"tessera-user", {kUserDescription, {kClientJoinFile}}},
      {"tessera-user-add", {kUserAddDescription, {kClientJoinFile}}},
      {"tessera-user-list", {kUserListDescription, {kClientJoinFile}}},
      {"tessera-user-quota", {kUserQuotaDescription, {kClientJoinFile}}},
      {"tessera-user-renew", {kUserRenewDescription, {kClientJoinFile}}},
      {"tessera-user-remove", {kUserRemoveDescription, {kClientJoinFile}}},
      {"tessera-launch", {kLaunchDescription, {kWorkerJoinFile, kLaunchRecords}}},
      {"tessera-launch-ssh",
       {kLaunchSshDescription, {kWorkerJoinFile, kLaunchRecords, kWorkerCache, kSshWorkerLogs}}},
      {"tessera-launch-slurm",
       {kLaunchSlurmDescription, {kWorkerJoinFile, kLaunchRecords, kWorkerCache, kSlurmLogs}}},
      {"tessera-stop", {kStopDescription, {kLaunchRecords}}},
  };
}

}  // namespace tessera::cli
