add_library(mpitune_tuner STATIC
  agent/agent.cc
  agent/crew.cc
  agent/leader.cc
  agent/tuning.cc
  cache/cache.cc
  observe/fabric_watch.cc
  observe/open_mpi_state.cc
  observe/tcp_sockets.cc
  policy/candidate.cc
  policy/change.cc
  policy/compare.cc
  policy/explain.cc
  policy/host_mends.cc
  policy/networks.cc
  policy/options.cc
  policy/search.cc
  policy/situation.cc
  rendezvous/board.cc
  rendezvous/group.cc
  rendezvous/pmi1_uplink.cc
  rendezvous/pmi1_wire.cc
  rendezvous/pmix_uplink.cc
  rendezvous/roll_call.cc
  rendezvous/uplink.cc
  trial/inquiry.cc
  trial/pmi1_stand_in.cc
  trial/pmix_server.cc
  trial/pmix_stand_in.cc
  trial/prober.cc
  trial/supervisor.cc
  vendors/fabrics.cc
  vendors/intel.cc
  vendors/mpich.cc
  vendors/open_mpi.cc
  vendors/vendor.cc)
target_include_directories(mpitune_tuner SYSTEM PRIVATE ${PMIX_INCLUDE_DIRS})
target_link_libraries(mpitune_tuner PUBLIC mpitune_platform PRIVATE ZLIB::ZLIB)
