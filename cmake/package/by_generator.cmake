# RPM systems search /usr/lib64, and mpitune's parts find each other in lib. Users find it through its module.
if(CPACK_GENERATOR STREQUAL RPM)
  set(CPACK_PACKAGING_INSTALL_PREFIX /opt/mpitune)
endif()
