mpitune_add_layer(mpitune_overlay overlay LINK mpitune_platform PkgConfig::ZMQ)
target_include_directories(mpitune_overlay SYSTEM PUBLIC ${CPPZMQ_INCLUDE_DIR})
mpitune_add_layer(mpitune_diagnosis diagnosis LINK mpitune_protocol mpitune_events)
mpitune_add_layer(mpitune_daemon . hosts recorder watchdog
                  LINK mpitune_diagnosis mpitune_overlay mpitune_analysis mpitune_job_log)
mpitune_compile_as(cold mpitune_overlay mpitune_diagnosis mpitune_daemon)
