// The doctor's ranks. They use neither MPI, PMI nor a shared folder, any of which may be what is broken: each calls
// the doctor back over TCP, or where a firewall bars that, answers through its stdout.
//
//   rank:   its password, which the doctor answers with the order's token; then "place" RankPlace
//   on the first rank of each host also: "examination" {host, probe}; and for the doctor's "targets", "probed"
//
// Other users can read the order, since it stands in the command line. So the password takes a way that is the job's
// own: the environment. A rank that does not inherit it makes one up, and tells that first, as "password" on its
// stdout.
#pragma once

#include <map>
#include <optional>
#include <string>

#include "tools/doctor/checkup.h"

namespace mpitune {

constexpr const char* kVisitOption = "--visit";
constexpr const char* kPasswordVariable = "_MPITUNE_DOCTOR_PASSWORD";

struct VisitOrder {
  DoctorOptions options;
  std::string host;  // the doctor's
  Strings addresses;
  int port = 0;
  std::string token;
  MPITUNE_FIELDS(options, host, addresses, port, token)
};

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
