# mpitune_tracing_layer(NAME FOLDERS... LINK TARGETS...). A layer includes only from those that it links.
function(mpitune_tracing_layer name)
  cmake_parse_arguments(PARSE_ARGV 1 ARG "" "" "LINK")
  list(TRANSFORM ARG_UNPARSED_ARGUMENTS APPEND /*.cc OUTPUT_VARIABLE patterns)
  file(GLOB sources CONFIGURE_DEPENDS ${patterns})
  add_library(${name} STATIC ${sources})
  target_link_libraries(${name} PUBLIC ${ARG_LINK})
endfunction()

# The only layer that runs inside a rank.
mpitune_tracing_layer(mpitune_journal journal counters LINK mpitune_platform)
target_include_directories(mpitune_journal SYSTEM PRIVATE ${PAPI_INCLUDE_DIRS})
target_compile_definitions(mpitune_journal PRIVATE MPITUNE_HAVE_PAPI=$<BOOL:${PAPI_FOUND}>)
target_link_libraries(mpitune_journal PRIVATE ZLIB::ZLIB)

mpitune_tracing_layer(mpitune_events job matching events LINK mpitune_journal)
mpitune_tracing_layer(mpitune_otf2 otf2 LINK mpitune_events)
mpitune_tracing_layer(mpitune_trace_check check LINK mpitune_common)
foreach(target IN ITEMS mpitune_otf2 mpitune_trace_check)
  target_include_directories(${target} SYSTEM PRIVATE ${OTF2_INCLUDE_DIRS})
endforeach()
mpitune_tracing_layer(mpitune_report report LINK mpitune_common)
mpitune_tracing_layer(mpitune_analysis analysis LINK mpitune_events mpitune_report)

add_library(mpitune_tracing STATIC convert.cc)
target_link_libraries(mpitune_tracing PUBLIC mpitune_analysis mpitune_otf2 mpitune_trace_check)
