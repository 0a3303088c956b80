#include "coordinator/web/dashboard/job_query.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_split.h>

#include <algorithm>
#include <cstdint>
#include <tuple>
#include <utility>

#include "coordinator/job/job_state.h"

namespace tessera::web {
namespace {

using Job = proto::JobList::Job;

bool MatchesAllWords(const Job& job, const std::vector<std::string>& lowercase_words) {
  if (lowercase_words.empty()) return true;
  const std::string text = absl::AsciiStrToLower(
      absl::StrCat(job.name(), " ", job.owner(), " ", job.scene(), " ", job.state()));
  return std::ranges::all_of(lowercase_words, [&](const std::string& word) {
    return word == std::to_string(job.id()) || text.find(word) != std::string::npos;
  });
}

std::pair<int, int64_t> GetSortKey(const Job& job) {
  const int64_t id = job.id();
  switch (job::GetJobState(job)) {
    case job::JobState::kRunning:
      return {0, id};
    case job::JobState::kPaused:
      return {1, id};
    case job::JobState::kQueued:
      return {2, id};
    default:
      return {3, -id};
  }
}

}  // namespace

std::vector<const Job*> FilterJobs(const proto::JobList& list, const std::string& filter) {
  const std::vector<std::string> words =
      absl::StrSplit(absl::AsciiStrToLower(filter), ' ', absl::SkipEmpty());
  std::vector<std::pair<std::pair<int, int64_t>, const Job*>> keyed_jobs;
  for (const Job& job : list.jobs()) {
    if (MatchesAllWords(job, words)) keyed_jobs.emplace_back(GetSortKey(job), &job);
  }
  std::ranges::sort(keyed_jobs);
  std::vector<const Job*> jobs;
  jobs.reserve(keyed_jobs.size());
  for (const auto& [key, job] : keyed_jobs) jobs.push_back(job);
  return jobs;
}

const Job* FindDefaultJob(const proto::JobList& list) {
  const auto get_rank = [](const Job& job) {
    const bool is_running = job::GetJobState(job) == job::JobState::kRunning;
    const int64_t id = job.id();
    return std::tuple(job.accessible(), is_running, is_running ? job.priority() : 0,
                      is_running ? -id : id);
  };
  return list.jobs().empty() ? nullptr : &*std::ranges::max_element(list.jobs(), {}, get_rank);
}

}  // namespace tessera::web
