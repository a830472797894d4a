// The doctor's side of the visits: it is the root of their tree, takes in what the ranks say, and has each host probe
// the next.
#pragma once

#include <set>

#include "daemon/overlay/overlay.h"
#include "tools/doctor/visit.h"

namespace mpitune {

class DoctorRoot {
 public:
  // It leaves `ports_of_ranks` alone.
  DoctorRoot(const DoctorOptions& options, const std::string& ports_of_ranks, Checkup& checkup);

  [[nodiscard]] const VisitOrder& order() const { return order_; }
  // For the launcher's environment.
  [[nodiscard]] const std::string& key() const { return key_; }
  // Waits up to `seconds` for the ranks or for `output`, the launcher's, and takes in what has come. Lines that are
  // the launcher's own go on to stderr. Returns whether a rank has said anything.
  bool serve(Fd& output, double seconds);
  // Whether each rank that the launcher has announced has answered, and each of their hosts.
  [[nodiscard]] bool has_heard_all() const;
  // Fills in the checkup's networks, and lets the ranks exit.
  void probe_networks(Fd& output);

 private:
  // A host that is in the tree.
  struct Prober {
    std::vector<Interface> interfaces;
    ProbeAddresses responder;
    std::optional<std::vector<ProbeResult>> results;
  };

  bool read_output(Fd& output);
  bool take(std::string_view text);
  void take(const GuestKey& guest);
  void take(const RankArrived& arrived);
  void take(const HostExamined& examined);
  void take(const HostProbed& probed);
  Strings hosts_in_ring();
  [[nodiscard]] bool may_have_closed_ports() const;
  void note_probes(const Strings& ring);

  Checkup& checkup_;
  VisitOrder order_;
  Overlay overlay_;
  Exchange exchange_ = overlay_.connect();
  std::string key_;
  std::string why_not_listening_;
  std::set<const std::string*> taken_;  // answers on kVisitTopic
  std::set<std::string> examined_hosts_;
  std::map<std::string, Prober> probers_;
  std::string partial_line_;
  PieceCollector pieces_;
};

}  // namespace mpitune
