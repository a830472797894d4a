# The layers. A target can include only the headers of the layers that it links, since no other is on its include path.

# mpitune_offer_headers(TARGET SCOPE HEADER...): links these headers into a folder that only TARGET and its users search.
function(mpitune_offer_headers target scope)
  set(root ${PROJECT_BINARY_DIR}/include/${target})
  file(REMOVE_RECURSE ${root})
  foreach(header IN LISTS ARGN)
    cmake_path(RELATIVE_PATH header BASE_DIRECTORY ${PROJECT_SOURCE_DIR} OUTPUT_VARIABLE name)
    cmake_path(GET name PARENT_PATH folder)
    file(MAKE_DIRECTORY ${root}/${folder})
    file(CREATE_LINK ${header} ${root}/${name} SYMBOLIC)
  endforeach()
  target_include_directories(${target} ${scope} ${root})
endfunction()

# mpitune_glob(VARIABLE PATTERN FOLDER...): the files in these folders, but not in their subfolders.
function(mpitune_glob variable pattern)
  list(TRANSFORM ARGN APPEND /${pattern})
  file(GLOB files CONFIGURE_DEPENDS ${ARGN})
  list(TRANSFORM files REPLACE "/\\./" "/")
  set(${variable} ${files} PARENT_SCOPE)
endfunction()

# mpitune_add_layer(NAME FOLDER... LINK TARGET...)
function(mpitune_add_layer name)
  cmake_parse_arguments(PARSE_ARGV 1 ARG "" "" "LINK")
  mpitune_glob(sources *.cc ${ARG_UNPARSED_ARGUMENTS})
  mpitune_glob(headers *.h ${ARG_UNPARSED_ARGUMENTS})
  add_library(${name} STATIC ${sources})
  mpitune_offer_headers(${name} PUBLIC ${headers})
  target_link_libraries(${name} PUBLIC ${ARG_LINK})
endfunction()

# For a program or a module, whose headers nothing else includes.
function(mpitune_use_own_headers target)
  mpitune_glob(headers *.h ${ARGN})
  mpitune_offer_headers(${target} PRIVATE ${headers})
endfunction()
