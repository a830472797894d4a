// The doctor's side of the visits: takes in what the ranks say, and has each host probe the next.
#pragma once

#include <list>
#include <set>

#include "common/channel.h"
#include "common/hash.h"
#include "tools/doctor/visit.h"
#include "tuner/trial/prober.h"

namespace mpitune {

class DoctorServer {
 public:
  // It leaves `ports_of_ranks` alone.
  DoctorServer(const DoctorOptions& options, const std::string& ports_of_ranks, Checkup& checkup);

  [[nodiscard]] const VisitOrder& order() const { return order_; }
  // For the launcher's environment.
  [[nodiscard]] const std::string& password() const { return password_; }
  // Waits up to `seconds` for the ranks or for `output`, the launcher's, and takes in what has come. Lines that are
  // the launcher's own go on to stderr. Returns whether a rank has said anything.
  bool serve(Fd& output, double seconds);
  // Whether each rank that the launcher has announced has answered, and each of their hosts.
  [[nodiscard]] bool has_heard_all() const;
  // Fills in the checkup's networks, and sends the ranks home.
  void probe_networks(Fd& output);

 private:
  struct Visitor {
    Fd stranger;  // until its password is known
    std::string password;
    Channel channel;
    std::string host;
    std::vector<Interface> interfaces;
    ProbeAddresses probe;
    std::optional<std::vector<ProbeResult>> probed;
  };

  void admit(Visitor& visitor) const;
  bool listen_to(Visitor& visitor);
  bool read_output(Fd& output);
  void take(const std::string& type, const Json& body, Visitor& visitor);
  std::vector<Visitor*> visitors_in_ring();
  [[nodiscard]] bool may_have_closed_ports() const;
  void note_probes(const std::vector<Visitor*>& ring);

  Checkup& checkup_;
  VisitOrder order_;
  std::string password_ = random_token();
  std::set<std::string> passwords_ = {password_};
  Fd listener_;
  std::string why_not_listening_;
  std::list<Visitor> visitors_;
  std::string partial_line_;
  PieceCollector pieces_;
};

}  // namespace mpitune
