#include "pmpi/binding/collectives/job.h"

#include <fmt/format.h>

#include <atomic>
#include <mutex>

#include "common/clock.h"
#include "common/debug_log.h"
#include "common/encoding.h"
#include "pmpi/binding/collectives/redirect.h"
#include "pmpi/binding/collectives/tuned_communicator.h"
#include "pmpi/binding/services/collective_cache.h"
#include "pmpi/binding/services/finding_sink.h"
#include "pmpi/binding/services/journal_sink.h"
#include "pmpi/binding/services/rank.h"

namespace mpitune {
namespace {

// So that the file system's load does not grow with the job. Communicators that are placed alike share their choices.
constexpr int kHostsThatStore = 4;
constexpr size_t kMostReportedChoices = 200;

struct SharedPlan {
  std::string key;
  CollectivePlan plan;
  MPITUNE_FIELDS(key, plan)
};

struct ChoicesMade {
  std::mutex lock;
  std::vector<CollectiveChoice> reported;
  std::vector<PlacementChoices> unstored;
};

ChoicesMade& choices_made() {
  static auto* const only = new ChoicesMade;
  return *only;
}

template <class Step>
bool succeeds(Step step) noexcept {
  try {
    step();
    return true;
  } catch (const std::exception&) {
    return false;
  }
}

// Each step that may fail on one rank is followed by an agreement, before the next one that needs all ranks.
std::unique_ptr<CollectiveJob> agree_on_job(int host) {
  const auto on_all = [](auto step) { return holds_on_all(succeeds(step), MPI_COMM_WORLD); };
  int size = 0;
  PMPI_Comm_size(MPI_COMM_WORLD, &size);
  std::vector<int> hosts;
  if (!on_all([&] { hosts.resize(size); })) return nullptr;
  PMPI_Allgather(&host, 1, MPI_INT, hosts.data(), 1, MPI_INT, MPI_COMM_WORLD);
  if (has(hosts, kCannotTune)) return nullptr;

  std::unique_ptr<CollectiveJob> job;
  std::string text;
  const bool has_job = succeeds([&] {
    job = std::make_unique<CollectiveJob>(CollectiveJob{RankPlacement(hosts)});
    if (own_world_rank() != 0) return;
    const std::string key = collective_cache::job_key(job->world);
    text = encode(SharedPlan{key, collective_cache::make_plan(key)});
  });
  int length = static_cast<int>(text.size());
  PMPI_Bcast(&length, 1, MPI_INT, 0, MPI_COMM_WORLD);
  if (!holds_on_all(has_job && succeeds([&] { text.resize(length); }), MPI_COMM_WORLD)) return nullptr;
  PMPI_Bcast(text.data(), length, MPI_CHAR, 0, MPI_COMM_WORLD);
  const bool has_plan = on_all([&] {
    auto shared = decode<SharedPlan>(text);
    job->key = std::move(shared.key);
    job->plan = std::move(shared.plan);
  });
  return has_plan ? std::move(job) : nullptr;
}

// The default is listed only where it has taken the place of another algorithm.
void report_choice(std::vector<CollectiveChoice>& reported, CollectiveChoice choice, bool replaces) {
  const auto old = std::find_if(reported.begin(), reported.end(), [&](const CollectiveChoice& other) {
    return other.function == choice.function && other.ranks == choice.ranks && other.up_to == choice.up_to &&
           (replaces || other.algorithm == choice.algorithm);
  });
  if (old != reported.end()) {
    if (old->algorithm == choice.algorithm) return;
    *old = std::move(choice);
  } else {
    if (reported.size() == kMostReportedChoices) return;
    reported.push_back(std::move(choice));
  }
  journal_sink::set_collectives(reported);
}

void keep_for_cache(std::vector<PlacementChoices>& unstored, const RankPlacement& placement,
                    const StoredChoice& choice) {
  auto group = std::find_if(unstored.begin(), unstored.end(),
                            [&](const PlacementChoices& other) { return other.placement == placement.signature(); });
  if (group == unstored.end()) {
    if (unstored.size() == kMostPlacementsKept) return;
    group = unstored.insert(group, {placement.signature(), placement.ranks(), placement.hosts()});
  }
  group->put(choice);
}

}  // namespace

void start_tuning_collectives(bool tunes_inexact, int host) noexcept {
  std::unique_ptr<CollectiveJob> job = agree_on_job(host);
  if (!job) {
    if (own_world_rank() == 0) tell_of_untuned("collectives", "a rank lacks memory, or cannot watch its calls");
    return;
  }
  job->tunes_inexact = tunes_inexact;
  job->own.find(job->plan.own);
  PMPI_Comm_dup(MPI_COMM_WORLD, &job->parent);
  PMPI_Comm_set_errhandler(job->parent, MPI_ERRORS_RETURN);
  PMPI_Comm_group(job->parent, &job->group);
  PMPI_Comm_create_keyval([](MPI_Comm, int, void*, void*, void*, int* copied) { return *copied = MPI_SUCCESS; },
                          TunedCommunicator::when_freed, &job->keyval, nullptr);
  collective_job = job.release();  // threads may read it to the last
  tunes_collectives = true;
}

void stop_tuning_collectives() noexcept {
  if (!tunes_collectives) return;
  void* value = nullptr;
  int is_tuned = 0;
  PMPI_Comm_get_attr(MPI_COMM_WORLD, collective_job->keyval, static_cast<void*>(&value), &is_tuned);
  if (is_tuned != 0) PMPI_Comm_delete_attr(MPI_COMM_WORLD, collective_job->keyval);
  tunes_collectives = false;
  auto group = collective_job->group;
  auto parent = collective_job->parent;
  collective_job->own.close();
  PMPI_Group_free(&group);
  PMPI_Comm_free(&parent);
}

void store_collective_choices() noexcept {
  if (collective_job == nullptr) return;
  succeeds([] {
    const auto unstored = std::exchange(choices_made().unstored, {});
    if (!unstored.empty()) collective_cache::store(collective_job->key, collective_job->world, unstored);
  });
}

void record_choice(const RankPlacement& placement, const CallClass& calls, const AlgorithmChoice& choice,
                   ChoiceSource source) noexcept {
  succeeds([&] {
    const StoredChoice stored = StoredChoice::of(calls, choice);
    log_info("{} of up to {} bytes on {} ranks: \"{}\" ({}), {:.2f} times as fast as the default", stored.function,
             calls.up_to, placement.ranks(), stored.algorithm, name_of(source), choice.gain);
    ChoicesMade& made = choices_made();
    const std::lock_guard held(made.lock);
    const bool is_listed = any(made.reported, [&](const CollectiveChoice& old) {
      return old.function == stored.function && old.ranks == placement.ranks() && old.up_to == calls.up_to;
    });
    if (choice.algorithm != Algorithm::kDefault || is_listed) {
      report_choice(made.reported,
                    {clock_ns(), stored.function, placement.ranks(), calls.up_to, stored.algorithm, choice.gain,
                     std::string(name_of(source))},
                    source == ChoiceSource::kMeasured);
    }
    if (source == ChoiceSource::kMeasured && collective_job->world.host_of(own_world_rank()) < kHostsThatStore)
      keep_for_cache(made.unstored, placement, stored);
  });
}

void tell_of_untuned(const char* what, const char* cause) noexcept {
  static std::atomic<bool> has_told = false;
  if (has_told.exchange(true)) return;
  succeeds([&] { finding_sink::announce({feature_off(fmt::format("the tuning of {}", what), cause)}); });
}

}  // namespace mpitune
