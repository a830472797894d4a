# Every file here finds the prefix from its own place, so an installation can move.
include(CMakePackageConfigHelpers)
set(templates ${CMAKE_CURRENT_LIST_DIR}/package)
set(made ${PROJECT_BINARY_DIR}/package)

# Link options precede all libraries, so the program finds mpitune before its MPI in whichever order it names them.
target_link_options(mpitune INTERFACE
  "$<INSTALL_INTERFACE:LINKER:--push-state,--no-as-needed,$<TARGET_LINKER_FILE:mpitune::mpitune>,--pop-state>")
install(EXPORT mpitune NAMESPACE mpitune:: FILE mpituneConfig.cmake DESTINATION lib/cmake/mpitune)
write_basic_package_version_file(${made}/mpituneConfigVersion.cmake COMPATIBILITY SameMajorVersion)
install(FILES ${made}/mpituneConfigVersion.cmake DESTINATION lib/cmake/mpitune)

configure_file(${templates}/mpitune.pc.in ${made}/mpitune.pc @ONLY)
install(FILES ${made}/mpitune.pc DESTINATION lib/pkgconfig)

configure_file(${templates}/modulefile.in ${made}/modulefile @ONLY)
install(FILES ${made}/modulefile DESTINATION share/modulefiles/mpitune RENAME ${PROJECT_VERSION})
install(FILES ${templates}/preload-modulefile DESTINATION share/modulefiles/mpitune-preload RENAME ${PROJECT_VERSION})
install(PROGRAMS ${templates}/slurm-task-prolog DESTINATION libexec/mpitune)

install(FILES docs/mpitune.1 DESTINATION share/man/man1)
install(FILES LICENSE DESTINATION share/doc/mpitune RENAME copyright)
install(FILES README.md DESTINATION share/doc/mpitune)
install(DIRECTORY docs DESTINATION share/doc/mpitune PATTERN mpitune.1 EXCLUDE)

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "The mpitune authors")
set(CPACK_PACKAGE_DESCRIPTION "A PMPI library and its command. It measures the transports at start-up and falls back
to the fastest that works, diagnoses hangs, checks calls, and writes OTF2 traces.")
set(CPACK_RESOURCE_FILE_LICENSE ${PROJECT_SOURCE_DIR}/LICENSE)
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION science)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
file(CONFIGURE OUTPUT ${made}/shlibs CONTENT "libmpitune ${PROJECT_VERSION_MAJOR} mpitune (>= ${PROJECT_VERSION})\n")
file(CONFIGURE OUTPUT ${made}/triggers CONTENT "activate-noawait ldconfig\n")
set(CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA ${made}/shlibs ${made}/triggers)
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)
# No MPI is a dependency: mpitune runs with whichever one a program loads, which is often not Debian's.
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "openmpi-bin | mpich")
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "otf2-tools, libpapi-dev")

set(CPACK_RPM_FILE_NAME RPM-DEFAULT)
set(CPACK_RPM_PACKAGE_LICENSE BSD-3-Clause)
set(CPACK_RPM_PACKAGE_DESCRIPTION "${CPACK_PACKAGE_DESCRIPTION}")
set(CPACK_RPM_PACKAGE_RELOCATABLE ON)
set(CPACK_RPM_EXCLUDE_FROM_AUTO_FILELIST_ADDITION /opt)
set(CPACK_RPM_SPEC_MORE_DEFINE "%define _build_id_links none")
set(CPACK_PROJECT_CONFIG_FILE ${templates}/by_generator.cmake)
include(CPack)
