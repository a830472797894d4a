// The daemon's answer to each message of a rank. protocol/messages.h says what they mean.
#pragma once

#include "daemon/overlay/overlay.h"
#include "daemon/watchdog/watchdog.h"
#include "platform/inspect/symbols.h"

namespace mpitune {

// What the daemon holds. The first rank's Hello brings the recorder and the watchdog into being.
struct Host {
  std::optional<Overlay> overlay;  // without one, the ranks cannot agree
  std::optional<Exchange> exchange;
  Fd page;  // for the Welcome
  std::list<WatchedRank> ranks;
  std::optional<Recorder> recorder;
  std::optional<Watchdog> watchdog;

  [[nodiscard]] bool has_live_rank() const { return any(ranks, std::mem_fn(&WatchedRank::is_live)); }
};

class RankService {
 public:
  explicit RankService(Host& host) : host_(host) {}

  // Takes a rank that has just connected, and invites it to say Hello.
  WatchedRank& add_rank(Fd socket, pid_t pid);
  // Handles the messages that have come. One that is malformed, unknown or out of turn closes the rank's channel.
  void serve(WatchedRank& rank);

 private:
  void start_overlay();
  void handle(WatchedRank& rank, const Hello& hello, Fd error_stream);
  static void handle(WatchedRank& rank, const OpenOrders& message, Fd socket);
  static void handle(WatchedRank& rank, const AddEventBuffer& message, Fd memory);
  static void handle(WatchedRank& rank, const RankState& state);
  static void handle(WatchedRank& rank, const RecordSpan& message);
  static void handle(WatchedRank& rank, const UpdateMetadata& update);
  void handle(WatchedRank& rank, const DefineCommunicator& message);
  void handle(WatchedRank& rank, const RaiseFinding& message);
  void handle(WatchedRank& rank, const CheckBuffer& message);
  void handle(WatchedRank& rank, const AskIfSuppressed& message);
  void handle(WatchedRank& rank, const AskForRanks& message);
  void handle(WatchedRank& rank, const AskForFolder& message);
  void handle(WatchedRank& rank, const Leave& message);

  Host& host_;
  Symbols symbols_;
};

}  // namespace mpitune
