// bench-convert [FOLDER]: times the packing of records, and the converter on generated journals of a halo exchange.
#include "tracing/convert.h"

#include <sys/resource.h>
#include <sys/wait.h>

#include <fstream>

#include "common/error.h"
#include "common/table.h"
#include "tests/unit/made_job.h"

namespace mpitune {
namespace {

constexpr int kEventsInStep = 22;  // for each rank

struct Shape {
  int ranks;
  int ranks_on_host;
  int steps;
  bool is_flight = false;  // then the first steps are lost
};

struct Cost {
  double seconds;
  double user_seconds;
  double system_seconds;
  long peak_kib;
};

void exchange_halos(MadeJob& job, uint64_t step) {
  const int size = static_cast<int>(job.ranks.size());
  const uint64_t first = 4 * step + 1;
  for (int rank = 0; rank < size; ++rank) {
    job.post(rank, first, (rank + 1) % size, 0);
    job.post(rank, first + 1, (rank + size - 1) % size, 1);
    job.send(rank, (rank + size - 1) % size, 0, 4096, first + 2);
    job.send(rank, (rank + 1) % size, 1, 4096, first + 3);
  }
  for (int rank = 0; rank < size; ++rank) {
    job.call(rank, MadeJob::kWait,
             {{0, RecordKind::kReceive, 0, MadeJob::kWorld, (rank + 1) % size, 0, 4096, first},
              {0, RecordKind::kReceive, 0, MadeJob::kWorld, (rank + size - 1) % size, 1, 4096, first + 1},
              {.kind = RecordKind::kSendDone, .second = first + 2},
              {.kind = RecordKind::kSendDone, .second = first + 3}});
  }
  job.allreduce();
}

void generate(const Shape& shape, const std::string& folder) {
  MadeJob job(shape.ranks, shape.ranks_on_host);
  job.step = 50;
  const int hosts = static_cast<int>(job.hosts.size());
  const auto append_to = [&](int host, const std::string& bytes) {
    if (!(std::ofstream(MadeJob::path(folder, host), std::ios::app) << bytes)) throw Error("cannot write in " + folder);
  };
  make_folders(folder + "/journals");
  for (int host = 0; host < hosts; ++host) {
    job.hosts[host].wall_offset += host % 7 * 3'000'000;
    append_to(host, job.header(host));
  }
  for (int step = 0; step < shape.steps; ++step) {
    exchange_halos(job, step);
    for (int rank = 0; shape.is_flight && step == 2 && rank < shape.ranks; ++rank) job.lose(rank, 0, 1 + rank % 40);
    for (int host = 0; (step % 400 == 399 || step == shape.steps - 1) && host < hosts; ++host)
      append_to(host, job.take_records(host));
  }
  for (int host = 0; host < hosts; ++host) append_to(host, job.notes(host));
}

// In a process of its own, so that the peak of its memory is its own.
Cost measure(const std::function<void()>& work) {
  const double began = now_seconds();
  const pid_t child = fork();
  if (child == 0) {
    work();
    _exit(0);
  }
  int status = 0;
  rusage usage{};
  if (wait4(child, &status, 0, &usage) != child || status != 0) throw Error("a measurement has failed");
  const auto seconds = [](timeval time) {
    return static_cast<double>(time.tv_sec) + static_cast<double>(time.tv_usec) / 1e6;
  };
  return {now_seconds() - began, seconds(usage.ru_utime), seconds(usage.ru_stime), usage.ru_maxrss};
}

Strings time_conversion(const Shape& shape, const std::string& parent) {
  const TemporaryFolder folder(parent);
  measure([&] { generate(shape, folder.path()); });
  const Cost cost = measure([&] { convert_folder(folder.path(), false); });
  const double millions = 1e-6 * kEventsInStep * shape.ranks * shape.steps;
  return {fmt::format("{} ranks, {} a host{}", shape.ranks, shape.ranks_on_host, shape.is_flight ? ", flight" : ""),
          fmt::format("{:.1f}", millions),
          fmt::format("{:.2f}", cost.seconds),
          fmt::format("{:.2f}", cost.user_seconds),
          fmt::format("{:.2f}", cost.system_seconds),
          fmt::format("{:.1f}", millions / (cost.user_seconds + cost.system_seconds)),
          fmt::format("{}", cost.peak_kib / 1024)};
}

void time_packing() {
  constexpr int kRounds = 200;
  MadeJob job(2);
  job.step = 50;
  for (int step = 0; step < 3000; ++step) exchange_halos(job, step);
  const std::vector<Record>& records = job.ranks[0].records();
  TickScale scale;
  scale.add({0, 0});
  scale.add({2 * job.now, job.now});
  std::string bytes;
  const uint64_t began = clock_ns(CLOCK_THREAD_CPUTIME_ID);
  for (int round = 0; round < kRounds; ++round) {
    bytes.clear();
    append_records(bytes, 0, 0, 0, records, &scale);
  }
  const auto count = static_cast<double>(records.size());
  fmt::print("packing: {:.1f} ns and {:.1f} bytes a record\n\n",
             static_cast<double>(clock_ns(CLOCK_THREAD_CPUTIME_ID) - began) / kRounds / count,
             static_cast<double>(bytes.size()) / count);
}

void run_all(const std::string& parent) {
  std::vector<Strings> rows = {{"job", "M events", "seconds", "user", "system", "M events a CPU second", "peak MiB"}};
  for (const Shape& shape : {Shape{4, 4, 25'000}, Shape{4, 4, 250'000}, Shape{4, 2, 250'000}, Shape{1000, 100, 100},
                             Shape{10'000, 100, 100}, Shape{1000, 100, 100, true}, Shape{10'000, 100, 100, true}}) {
    rows.push_back(time_conversion(shape, parent));
  }
  time_packing();
  fmt::print("{}", format_table(rows));
}

}  // namespace
}  // namespace mpitune

int main(int argc, char** argv) {
  try {
    mpitune::run_all(argc > 1 ? argv[1] : "/tmp");
    return 0;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "bench-convert: %s\n", error.what());
    return 1;
  }
}
