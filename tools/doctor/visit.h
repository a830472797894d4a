// The doctor's ranks. They use neither MPI, PMI nor a shared folder, any of which may be what is broken. The first on
// each host joins a tree of which the doctor is the root, and the others are its clients. Where a firewall bars that,
// they answer through their stdout.
//
// Other users can read the order, since it stands in the command line. So the tree's key takes a way that is the job's
// own: the environment. A rank that does not inherit it makes a key pair, and tells the public half on its stdout.
#pragma once

#include <map>
#include <optional>
#include <string>

#include "common/channel.h"
#include "common/exchange/membership.h"
#include "tools/doctor/checkup.h"
#include "tuner/trial/prober.h"

namespace mpitune {

constexpr const char* kVisitOption = "--visit";
// Open MPI passes on only variables whose names begin like this.
constexpr const char* kDoctorKeyVariable = "OMPI_MPITUNE_DOCTOR_KEY";

struct VisitOrder {
  DoctorOptions options;
  std::string host;  // the doctor's
  Contact root;
  std::string public_key;
  Ports ports;  // for the tree
  std::string token;
  MPITUNE_FIELDS(options, host, root, public_key, ports, token)
};

// What the ranks say, as answers on this topic or on stdout.
constexpr const char* kVisitTopic = "visits";
struct GuestKey {
  std::string public_key;
  MPITUNE_MESSAGE(GuestKey, public_key)
};
struct RankArrived {
  RankPlace place;
  MPITUNE_MESSAGE(RankArrived, place)
};
struct HostExamined {
  Examination host;
  std::optional<ProbeAddresses> responder;  // if the host is in the tree
  MPITUNE_MESSAGE(HostExamined, host, responder)
};
struct HostProbed {
  std::string host;
  std::vector<ProbeResult> results;
  MPITUNE_MESSAGE(HostProbed, host, results)
};
using VisitMessage = std::variant<GuestKey, RankArrived, HostExamined, HostProbed>;
Message read_visit_message(std::string_view text);

// What the doctor posts: each host's ProbeTargets, and at last that the ranks may exit.
std::string targets_key(const std::string& host);
constexpr const char* kVisitOverKey = "over";

// The body of such a rank. `order` is in hex, since some launchers pass arguments through a shell.
void pay_visit(const std::string& order);

// Ranks that may take any port are probed on any. Where they are kept to a range, the others are likely to be closed.
Ports probe_ports(const DoctorOptions& options, const std::string& ports_of_ranks);

// Launchers cut long lines, and mix those of different ranks, so a message goes in short numbered pieces.
Strings to_pieces(const std::string& sender, const std::string& message);
class PieceCollector {
 public:
  static bool is_piece(std::string_view line);
  // The message, if this line completes one.
  std::optional<std::string> add(std::string_view line);

 private:
  std::map<std::string, std::string> begun_;
};

}  // namespace mpitune
