#include "tools/doctor/visit.h"

#include "common/channel.h"
#include "common/clock.h"
#include "common/hash.h"
#include "common/sockets.h"
#include "daemon/overlay/overlay.h"
#include "daemon/overlay/placement.h"
#include "daemon/overlay/sockets.h"
#include "tools/doctor/examine.h"
#include "tuner/trial/prober.h"

namespace mpitune {
namespace {

constexpr std::string_view kPieceMark = "mpitune-doctor ";
constexpr size_t kPieceBytes = 700;
// The doctor says when it is done, so this matters only if it has been stopped.
constexpr double kLongestVisit = 600;

// The token keeps equal messages of two ranks from merging.
template <TypedMessage Said>
std::string as_text(const Said& said) {
  return fmt::format("{} {} {}", random_token().substr(0, 12), Said::kMessageType, encode(said));
}

template <TypedMessage Said>
void tell_on_stdout(const Said& said) {
  for (const auto& piece : to_pieces(random_token().substr(0, 12), as_text(said))) {
    write_all(STDOUT_FILENO, piece + "\n");
    sleep_seconds(0.01);
  }
}

// `tree` is null for a rank that is cut off.
template <TypedMessage Said>
void tell(Exchange* tree, const Said& said) {
  tree != nullptr ? tree->answer(kVisitTopic, as_text(said), RankSet::of(0)) : tell_on_stdout(said);
}

Plan plan_to_join(const VisitOrder& order, const RankPlace& place) {
  // Hosts that all fit under the root need no port of their own.
  Plan plan{.role = place.ranks > kFanOut ? Plan::kMember : Plan::kVisitor,
            .invitation = {order.root, value_of(current_environment(), kDoctorKeyVariable)},
            .ports = order.ports,
            .connect_within = order.options.seconds / 2};
  if (order.root.port == 0) return {.role = Plan::kAlone};
  if (!plan.invitation.key.empty()) return plan;
  const KeyPair own = make_key_pair();
  tell_on_stdout(GuestKey{own.public_key});
  plan.role = Plan::kVisitor;
  plan.invitation.key = kGuestMark + order.public_key + own.secret_key;
  return plan;
}

bool has_joined(Exchange& exchange) {
  const auto link = [&] { return tree_state_of(exchange).link; };
  exchange.wait_until([&] { return link() == TreeState::kAttached || link() == TreeState::kCutOff; },
                      for_seconds(kLongestVisit));
  return link() == TreeState::kAttached;
}

// Null if the visit ends first.
const std::string* await_doctor(Exchange& exchange, const std::string& key) {
  return exchange.await(key, [&exchange, in_time = for_seconds(kLongestVisit)] {
    return in_time() && tree_state_of(exchange).is_in_tree() && exchange.peek(kVisitOverKey) == nullptr;
  });
}

void visit_as_first_rank(const VisitOrder& order, const RankPlace& place, Exchange exchange) {
  exchange.post(kPlanKey, encode(plan_to_join(order, place)));
  Exchange* const tree = has_joined(exchange) ? &exchange : nullptr;
  tell(tree, RankArrived{place});
  const Examination host = examine_host(order.options);
  if (tree == nullptr) return tell_on_stdout(HostExamined{host});

  const ProbeResponder responder(host.facts.interfaces, probe_ports(order.options, host.rank_ports));
  tell(tree, HostExamined{host, responder.addresses()});
  if (const std::string* const targets = await_doctor(exchange, targets_key(host.facts.name)))
    tell(tree,
         HostProbed{host.facts.name, probe(decode<std::vector<ProbeTarget>>(*targets), order.options.seconds / 3)});
  await_doctor(exchange, kVisitOverKey);  // the others may still be probing this host
}

// Returns false if the first rank does not listen yet, or has gone.
bool visit_through_first_rank(const std::string& socket_name, const RankPlace& place) {
  try {
    Exchange exchange(connect_to_overlay(socket_name));
    tell(has_joined(exchange) ? &exchange : nullptr, RankArrived{place});
    return true;
  } catch (const ChannelClosed&) {
    return false;
  }
}

}  // namespace

void pay_visit(const std::string& hex_order) {
  const auto order = decode<VisitOrder>(from_hex(hex_order));
  const RankPlace place = own_place();
  const std::string socket_name = "mpitune-doctor-" + digest(order.token + place.host);
  for (Stopwatch waited; waited.seconds() < order.options.seconds; sleep_seconds(0.01)) {
    // Whichever rank binds the name first examines the host.
    Fd listener(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0));
    if (bind_to(listener.get(), abstract_address(socket_name)) && listen(listener.get(), SOMAXCONN) == 0) {
      const Overlay overlay(std::move(listener), socket_name);
      return visit_as_first_rank(order, place, overlay.connect());
    }
    if (visit_through_first_rank(socket_name, place)) return;
  }
  tell_on_stdout(RankArrived{place});
}

Message read_visit_message(std::string_view text) {
  text.remove_prefix(text.find(' ') + 1);
  const size_t space = text.find(' ');
  return {std::string(text.substr(0, space)), std::string(text.substr(space + 1))};
}

std::string targets_key(const std::string& host) { return "targets/" + digest(host); }

Ports probe_ports(const DoctorOptions& options, const std::string& ports_of_ranks) {
  const bool borrows = options.ports.empty() && !ports_of_ranks.empty();
  return {borrows ? options.launcher_ports : options.ports, ports_of_ranks};
}

Strings to_pieces(const std::string& sender, const std::string& message) {
  const std::string hex = to_hex(message);
  Strings pieces;
  for (size_t start = 0; start < hex.size(); start += kPieceBytes) {
    pieces.push_back(
        fmt::format("{}{} {} {} {}", kPieceMark, sender, start, hex.size(), hex.substr(start, kPieceBytes)));
  }
  return pieces;
}

bool PieceCollector::is_piece(std::string_view line) { return contains(line, kPieceMark); }

std::optional<std::string> PieceCollector::add(std::string_view line) {
  // A launcher may put the rank before it.
  const Strings words = split(line.substr(std::min(line.find(kPieceMark), line.size())), " ");
  if (words.size() != 5 || words[4].find_first_not_of("0123456789abcdef") != std::string::npos) return std::nullopt;
  std::string& hex = begun_[words[1]];
  if (parse_integer(words[2]) != std::ssize(hex)) return std::nullopt;
  hex += words[4];
  if (parse_integer(words[3]) != std::ssize(hex)) return std::nullopt;
  return from_hex(begun_.extract(words[1]).mapped());
}

}  // namespace mpitune
