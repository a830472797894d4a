// Chooses the way to the job's other hosts, and changes to the folder if the tree is lost.
#pragma once

#include "daemon/hosts/by_folder.h"
#include "daemon/hosts/by_tree.h"

namespace mpitune {

class JobLink {
 public:
  // `exchange` is null if the daemon has no overlay.
  JobLink(Exchange* exchange, Recorder& recorder, ThisHost& self);

  OtherHosts& hosts();
  // To be called several times a second. While the ranks are still meeting, the folder is left alone.
  void serve(bool ranks_have_met);
  // Whether a link of the tree has fallen silent. That is for the root to look into, and for a host that has lost it.
  bool may_have_lost_a_host();
  // No other host can tell that of the root's.
  void add_lost_root(Answers& views);

 private:
  bool has_tree();

  Exchange* exchange_;
  HostsByFolder by_folder_;
  std::optional<HostsByTree> by_tree_;
  std::optional<bool> tree_is_whole_;
};

}  // namespace mpitune
