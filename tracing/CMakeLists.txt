add_library(mpitune_tracing STATIC
  analysis/job.cc
  convert.cc
  journal/file.cc
  journal/lane.cc
  journal/output_folder.cc
  otf2/definitions.cc
  otf2/location_writer.cc
  otf2/trace_writer.cc)
target_link_libraries(mpitune_tracing PUBLIC mpitune_platform PRIVATE PkgConfig::OTF2 ZLIB::ZLIB)
