#include "daemon/rank_service.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include "common/debug_log.h"
#include "common/log.h"
#include "daemon/diagnosis/buffer_fit.h"
#include "daemon/diagnosis/ending_notice.h"
#include "daemon/diagnosis/source_lines.h"
#include "daemon/guard.h"

namespace mpitune {

WatchedRank& RankService::add_rank(Fd socket, pid_t pid) {
  WatchedRank& rank = host_.ranks.emplace_back();
  rank.channel = Channel(std::move(socket));
  rank.pid = pid;
  try {
    const Fd self(static_cast<int>(syscall(SYS_pidfd_open, getpid(), 0)));
    rank.channel.send(Ready(), self.get());
  } catch (const ChannelClosed&) {
    rank.channel = Channel();
  }
  return rank;
}

void RankService::serve(WatchedRank& rank) {
  try {
    while (auto message = rank.channel.receive(0)) {
      log_debug("process {} sends {}", rank.pid, message->type);
      dispatch(*message, std::type_identity<RankMessage>(), [&]<class Type>(const Type& typed) {
        if (rank.greeted == std::is_same_v<Type, Hello>) throw Error(message->type + " has come out of turn");
        rank.metadata_changed |= !std::is_same_v<Type, DefineCommunicator>;
        if constexpr (has_descriptor<Type>) {
          this->handle(rank, typed, std::move(message->fd));
        } else {
          this->handle(rank, typed);
        }
      });
    }
  } catch (const std::exception& error) {
    log_info("the connection to process {} ends: {}", rank.pid, error.what());
    rank.channel = Channel();
  }
}

void RankService::start_overlay() {
  try {
    host_.exchange.emplace(host_.overlay.emplace().connect());
    host_.page.reset(memfd_create("mpitune resolution", MFD_CLOEXEC));
  } catch (const std::exception& error) {
    log_info("there is no overlay: {}", error.what());
  }
}

void RankService::handle(WatchedRank& rank, const Hello& hello, Fd error_stream) {
  // The launcher stops forwarding a rank's output when it goes, and rank 0 is the likeliest to stay.
  if (error_stream && (!host_.recorder || hello.launcher.rank == 0)) dup2(error_stream.get(), STDERR_FILENO);
  // A rank's next program must not join the ranks of its last, which are about to leave. It tries again.
  const bool last_program_is_ending = host_.recorder && any(host_.ranks, [&](const WatchedRank& other) {
                                        return other.greeted && other.metadata.rank == hello.launcher.rank &&
                                               !other.is_live() &&
                                               now_seconds() - 1e-9 * static_cast<double>(other.metadata.last_seen) < 1;
                                      });
  if (last_program_is_ending) throw Error("its earlier program is still ending");
  if (!host_.recorder) {
    if (hello.settings.mode == Mode::kOn) start_overlay();
    host_.watchdog.emplace(host_.recorder.emplace(hello, host_.ranks), host_.ranks,
                           host_.exchange ? &*host_.exchange : nullptr);
  }
  // With a tree, only its root needs the folder while the job runs.
  if (hello.settings.mode == Mode::kOn && (hello.launcher.rank == 0 || hello.settings.traces_in_full()))
    host_.recorder->open_folder();
  const bool is_second_program = host_.recorder->own_ranks().contains(hello.launcher.rank);
  log_info("process {} is rank {} of {}", rank.pid, hello.launcher.rank, hello.launcher.size);
  rank.greeted = true;
  rank.metadata = {.rank = hello.launcher.rank,
                   .ranks = std::max(hello.launcher.size, hello.launcher.rank + 1),
                   .program = hello.program,
                   .mpi = hello.mpi.name(),
                   .checks = hello.settings.check != Check::kOff};
  host_.watchdog->note_arrival(rank);
  const auto& folder = host_.recorder->folder();
  rank.channel.send(Welcome{host_.exchange ? host_.overlay->socket_name() : "", is_second_program,
                            folder ? folder->exchange_path("") : ""},
                    host_.page.get());
}

void RankService::handle(WatchedRank& rank, const AskForFolder& /*message*/) {
  host_.recorder->open_folder();
  const auto& folder = host_.recorder->folder();
  rank.channel.send(ExchangeFolder{folder ? folder->exchange_path("") : ""});
}

// This socket is nearly silent, unlike the rank's channel, and closes with the rank.
void RankService::handle(WatchedRank& rank, const OpenOrders& /*message*/, Fd socket) {
  wake_on_hangup(socket.get());
  rank.orders = Channel(std::move(socket));
}

void RankService::handle(WatchedRank& rank, const AddEventBuffer& /*message*/, Fd memory) {
  rank.event_buffers.emplace_back(std::move(memory));
}

void RankService::handle(WatchedRank& rank, const RankState& state) { rank.state = state; }

void RankService::handle(WatchedRank& rank, const RecordSpan& message) {
  std::vector<Span>& spans = rank.metadata.spans;
  const auto begun = std::find_if(spans.begin(), spans.end(), [&](const Span& other) {
    return other.begin == message.span.begin && other.name == message.span.name;
  });
  (begun != spans.end() ? *begun : spans.emplace_back()) = message.span;
}

void RankService::handle(WatchedRank& rank, const UpdateMetadata& update) {
  const auto take = [](auto& member, const auto& given) {
    if (given) member = *given;
  };
  RankMetadata& metadata = rank.metadata;
  take(metadata.ranks, update.ranks);
  take(metadata.tuning, update.tuning);
  take(metadata.settings, update.settings);
  take(metadata.transport, update.transport);
  take(metadata.trial_transport, update.trial_transport);
  take(metadata.peer_transports, update.peer_transports);
  take(metadata.cpus, update.cpus);
  take(metadata.counters, update.counters);
  take(metadata.code, update.code);
  take(metadata.balances, update.balances);
  take(metadata.has_unrecorded_thread, update.has_unrecorded_thread);
  take(metadata.held_communicators, update.held_communicators);
  take(metadata.fenced_accesses, update.fenced_accesses);
  take(metadata.collectives, update.collectives);
}

void RankService::handle(WatchedRank& rank, const DefineCommunicator& message) {
  host_.recorder->add_communicator(rank, message.communicator);
}

void RankService::handle(WatchedRank& rank, const RaiseFinding& message) {
  const auto finding = host_.watchdog->corrected(rank, with_source_lines(message.announcement, symbols_));
  rank.channel.send(FindingToPrint{finding && host_.recorder->add_finding(rank, *finding) ? finding : std::nullopt});
}

void RankService::handle(WatchedRank& rank, const CheckBuffer& message) {
  const BufferUse& use = message.use;
  const std::optional<Variable> variable =
      find_variable(symbols_.module(use.scope.module), use.scope.offset - 1, use.is_on_stack, use.offset);
  const auto announcement = variable ? explain_misfit(use, *variable, rank.metadata.rank) : std::nullopt;
  announcement ? handle(rank, RaiseFinding{*announcement}) : rank.channel.send(FindingToPrint());
}

void RankService::handle(WatchedRank& rank, const AskIfSuppressed& message) {
  rank.channel.send(Suppressed{
      is_suppressed(with_source_lines(message.announcement, symbols_), host_.recorder->job().settings.suppressions)});
}

void RankService::handle(WatchedRank& rank, const AskForRanks& message) {
  rank.channel.send(RanksSeen{host_.watchdog->other_hosts().has_met(message.ranks)});
}

void RankService::handle(WatchedRank& rank, const Leave& message) {
  log_info("rank {} leaves: {}", rank.metadata.rank, name_of(message.exit_state));
  if (message.ends_job) {
    // Before it goes on: MPICH 5 returns from MPI_Abort, and the program runs until the launcher has killed it.
    host_.watchdog->settle_rank(rank, message.exit_state);
    // The launcher may exit at once, and `mpitune run` waits only for daemons that it finds in the folder.
    if (host_.recorder->job().settings.mode == Mode::kObserve && is_under_run()) host_.recorder->open_folder();
    if (message.needs_stderr_closed) release_stderr();
    rank.channel.send(Farewell{true});
    host_.watchdog->other_hosts().end_job(message.exit_state);
    return rank.channel.send(ResultsWritten());
  }
  if (rank.is_live()) {
    host_.watchdog->note_finish(rank);
    rank.metadata.last_seen = clock_ns();
    rank.metadata.exit_state = message.exit_state;
  }
  const std::string folder = host_.watchdog->other_hosts().results_folder();
  // The last rank waits until this process exits.
  rank.channel.send(Farewell{!host_.has_live_rank(), folder.empty() ? "" : OutputFolder::exchange_path_in(folder, "")});
}

}  // namespace mpitune
