# The only layer that runs inside a rank.
mpitune_add_layer(mpitune_journal journal counters LINK mpitune_platform)
target_include_directories(mpitune_journal SYSTEM PRIVATE ${PAPI_INCLUDE_DIRS})
target_compile_definitions(mpitune_journal PRIVATE MPITUNE_HAVE_PAPI=$<BOOL:${PAPI_FOUND}>)
target_link_libraries(mpitune_journal PRIVATE ZLIB::ZLIB)

mpitune_add_layer(mpitune_events job matching events LINK mpitune_journal mpitune_inspect)
mpitune_add_layer(mpitune_otf2 otf2 LINK mpitune_events PkgConfig::OTF2)
mpitune_add_layer(mpitune_perfetto perfetto LINK mpitune_events)
target_include_directories(mpitune_perfetto SYSTEM PRIVATE ${PROTOZERO_INCLUDE_DIR})
mpitune_add_layer(mpitune_trace_check check LINK mpitune_common PkgConfig::OTF2)

mpitune_add_layer(mpitune_report report LINK mpitune_common)
mpitune_add_layer(mpitune_job_log log LINK mpitune_report)
mpitune_add_layer(mpitune_analysis analysis LINK mpitune_events mpitune_report)

mpitune_add_layer(mpitune_tracing . LINK mpitune_analysis mpitune_job_log mpitune_otf2 mpitune_perfetto mpitune_trace_check)
mpitune_compile_as(cold mpitune_perfetto mpitune_trace_check mpitune_report mpitune_job_log mpitune_analysis mpitune_tracing)
mpitune_compile_as(hot mpitune_journal mpitune_events mpitune_otf2)
