set(generated ${PROJECT_BINARY_DIR}/generated)
add_custom_command(
  OUTPUT ${generated}/function_list.h ${generated}/functions.inc ${generated}/wrappers.inc
  COMMAND Python3::Interpreter ${CMAKE_CURRENT_SOURCE_DIR}/api/generate.py
          ${CMAKE_CURRENT_SOURCE_DIR}/api/functions.ini ${generated}
  DEPENDS api/generate.py api/functions.ini)
add_library(mpitune_api INTERFACE ${generated}/function_list.h ${generated}/wrappers.inc)
target_include_directories(mpitune_api INTERFACE ${PROJECT_BINARY_DIR})
mpitune_glob(headers *.h api)
mpitune_offer_headers(mpitune_api INTERFACE ${headers} ${PROJECT_SOURCE_DIR}/common/fields.h
                      ${PROJECT_SOURCE_DIR}/platform/loaded_abi.h ${PROJECT_SOURCE_DIR}/tracing/journal/record.h)

option(MPITUNE_PORTABLE_FRONT "Forward in C++ even where there is an assembly trampoline" OFF)

# The front uses libc alone. It is always optimised, since its stubs must end in tail calls.
add_library(mpitune SHARED front/bind.cc front/exports.cc)
mpitune_use_own_headers(mpitune front)
target_compile_options(mpitune PRIVATE -O2 -fno-exceptions -fno-rtti)
target_compile_definitions(mpitune PRIVATE $<$<BOOL:${MPITUNE_PORTABLE_FRONT}>:MPITUNE_PORTABLE_FRONT>)
target_link_libraries(mpitune PRIVATE mpitune_api Threads::Threads ${CMAKE_DL_LIBS})
target_link_options(mpitune PRIVATE -Wl,-u,PMPI_Init)
set_target_properties(mpitune PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR} UNITY_BUILD OFF)
mpitune_place(mpitune lib EXPORT mpitune)

if(MPITUNE_FRONT_ONLY)
  return()
endif()

mpitune_add_layer(mpitune_checks checks LINK mpitune_api mpitune_protocol)
mpitune_add_layer(mpitune_lifecycle lifecycle LINK mpitune_protocol)
mpitune_compile_as(hot mpitune_checks)
mpitune_compile_as(cold mpitune_lifecycle)

# One target, since the handlers inline code from all the other folders.
set(folders checking collectives handlers interception recording services startup state workarounds)
list(TRANSFORM folders PREPEND binding/)
mpitune_glob(sources *.cc binding ${folders})
mpitune_add_abi_modules(binding EXPORT mpitune_bind SOURCES ${sources} HEADERS binding ${folders}
                        LINK mpitune_checks mpitune_lifecycle mpitune_api)
foreach(abi IN LISTS MPITUNE_ABIS)
  mpitune_compile_as(hot binding-${abi})
  # Packing single words into vectors makes a wrapper wait for its own stores.
  target_compile_options(binding-${abi} PRIVATE -fno-tree-slp-vectorize)

  add_library(compare-with-${abi} OBJECT api/compare_with_header.cc)
  target_include_directories(compare-with-${abi} SYSTEM PRIVATE ${MPI_${abi}_INCLUDE_DIRS})
  target_compile_definitions(compare-with-${abi} PRIVATE OMPI_SKIP_MPICXX MPICH_SKIP_MPICXX)
  target_link_libraries(compare-with-${abi} PRIVATE mpitune_api)
  add_dependencies(binding-${abi} compare-with-${abi})
endforeach()
