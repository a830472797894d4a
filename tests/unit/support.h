// What several unit tests need.
#pragma once

#include <gmock/gmock.h>
#include <rapidcheck.h>

#include "common/files.h"
#include "tuner/model/situation.h"
#include "tuner/vendors/resolve.h"

namespace mpitune {

using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

inline std::string source_path(const std::string& name) { return MPITUNE_SOURCE "/" + name; }

inline Transport transport_named(std::string_view intra_node, std::string_view inter_node) {
  return {TransportPath::parse(intra_node), TransportPath::parse(inter_node)};
}

inline void put_file(const std::string& path, const std::string& content) {
  make_folders(folder_of(path));
  replace_file(path, content);
}

// Runs a RapidCheck property with a fixed seed, unless RC_PARAMS gives another.
template <class Property>
bool holds(Property property) {
  setenv("RC_PARAMS", "seed=20 max_success=150", 0);
  return rc::check(std::move(property));
}

// Two ranks on each host, each host with these interfaces on 10.I.0.0/24.
inline Situation make_situation(MpiFamily family, int hosts, const Variables& settings = {},
                                const Strings& interfaces = {"eth0"}) {
  Situation situation{.mpi = {family, family == MpiFamily::kIntel ? "2021.17" : "4.1.4",
                              family == MpiFamily::kMpich ? "ch4:ucx ofi" : ""},
                      .ranks = 2 * hosts};
  for (int host = 1; host <= hosts; ++host) {
    HostFacts facts{
        .name = fmt::format("node{}", host), .cpus = 8, .shm_bytes = 1U << 30U, .shm_free_bytes = 1U << 30U};
    for (size_t i = 0; i < interfaces.size(); ++i)
      facts.interfaces.push_back({interfaces[i], fmt::format("10.{}.0.{}", i, host), 24});
    for (int local = 0; local < 2; ++local) {
      situation.trial_ranks.push_back({2 * host - 2 + local, facts.name, settings, {}, facts.interfaces, "/tmp"});
    }
    situation.hosts.push_back(facts);
  }
  situation.networks = find_networks(situation.hosts);
  return situation;
}

template <class Items>
Strings names_of(const Items& items) {
  Strings names;
  for (const auto& item : items) names.push_back(item.name);
  return names;
}

}  // namespace mpitune
