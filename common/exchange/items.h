// What travels on the overlay, between daemons and between a daemon and its clients.
//
// A frame is a version byte and any number of items. An item is its kind, then its key and its value, each a length and
// the bytes, then the number of its ranges of ranks, and for each the gap before it and its length. Numbers are in
// groups of 7 bits, the lowest first.
#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "common/exchange/rank_set.h"

namespace mpitune {

constexpr size_t kLargestFrame = size_t{64} << 20U;
constexpr size_t kLongestKey = 1024;
constexpr size_t kLargestValue = size_t{48} << 20U;
constexpr int kMostRanksInJob = 1 << 24;

enum class ItemKind : uint8_t {
  // Towards the root.
  kPost,     // key, value: the first for a key to reach the root stands
  kReplace,  // key, value: it takes the place of any earlier one
  kWatch,    // key: the sender wants its value, and each later one
  kAnswer,   // key: a topic; value: an answer; ranks: who gives it
  // Away from the root.
  kValue,   // key, value
  kResend,  // the way to the root has changed, and answers may have been lost on the old one
  // From a client to its own daemon.
  kCollect,  // key: a topic, whose answers the client wants: all of them at the root, and elsewhere this daemon's
  kForget,   // key: a prefix of keys and topics that this daemon no longer needs
  kBridge,   // from now on this client stands for the daemon's parent
  // Between a daemon and the one that is, or may become, its parent.
  kJoin,    // key: the name of the daemon that is meant; value: a JoinRequest
  kAssign,  // value: the Contact of the parent
  kAttach,
  kHeartbeat,
  kGoodbye,
};

struct Item {
  ItemKind kind = ItemKind::kHeartbeat;
  std::string key;
  std::string value;
  RankSet ranks;
  bool operator==(const Item&) const = default;
};
using Items = std::vector<Item>;

// The answers on one topic. Equal ones stand once, with all the ranks that gave them.
using Answers = std::map<std::string, RankSet>;
RankSet ranks_in(const Answers& answers);

// A key with this prefix stays on its daemon.
constexpr std::string_view kLocalPrefix = "local/";

// As few frames as will hold them. It throws if an item is over the limits above.
std::vector<std::string> pack_frames(const Items& items);
// It throws on anything that pack_frames would not have made, and allocates no more than the frame could fill.
Items unpack_frame(std::string_view frame);

// For answers that are themselves a value, or a file. The second throws if the bytes are damaged.
std::string pack_answers(const Answers& answers);
Answers unpack_answers(std::string_view bytes);

}  // namespace mpitune
