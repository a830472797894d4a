# The parts find each other by relative path, so the build tree has the layout of an installation.
function(mpitune_place target folder)
  set_target_properties(${target} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${folder}
                                             LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${folder})
  install(TARGETS ${target} ${ARGN} DESTINATION ${folder})
endfunction()

# Whatever shares a process with an MPI brings its own C++ runtime and shows none of it. The unwinder stays shared,
# since a program's exceptions may pass through our frames.
function(mpitune_keep_private target)
  set(script ${CMAKE_CURRENT_BINARY_DIR}/${target}.map)
  list(JOIN ARGN "; " exported)
  file(CONFIGURE OUTPUT ${script} CONTENT "{ global: ${exported}; local: *; };\n")
  target_link_options(${target} PRIVATE -static-libstdc++ -Wl,--version-script=${script})
endfunction()

# NAME-ABI.so for each ABI. It is not linked to any MPI, so it runs with whichever one the program has loaded.
function(mpitune_add_abi_modules name)
  cmake_parse_arguments(PARSE_ARGV 1 ARG "" "EXPORT" "SOURCES;HEADERS;LINK")
  foreach(abi IN LISTS MPITUNE_ABIS)
    set(target ${name}-${abi})
    add_library(${target} MODULE ${ARG_SOURCES})
    set_target_properties(${target} PROPERTIES PREFIX "")
    mpitune_use_own_headers(${target} ${ARG_HEADERS})
    target_include_directories(${target} SYSTEM PRIVATE ${MPI_${abi}_INCLUDE_DIRS})
    target_compile_definitions(${target} PRIVATE MPITUNE_ABI="${abi}" MPITUNE_STANDARD_ABI=$<STREQUAL:${abi},standard>
                                                 OMPI_SKIP_MPICXX MPICH_SKIP_MPICXX)
    target_link_libraries(${target} PRIVATE ${ARG_LINK})
    mpitune_keep_private(${target} ${ARG_EXPORT})
    mpitune_place(${target} lib/mpitune)
  endforeach()
endfunction()
