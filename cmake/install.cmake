# Installs the libraries and their headers, for find_package(bevops) and pkg-config.
include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/bevops)
configure_package_config_file(cmake/bevops-config.cmake.in bevops-config.cmake INSTALL_DESTINATION ${package_folder})
write_basic_package_version_file(bevops-config-version.cmake COMPATIBILITY SameMinorVersion)

install(TARGETS bevops EXPORT bevops-targets INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
# A wheel's shared library is not the one for C programs.
if(NOT BEVOPS_PYTHON)
  install(TARGETS bevops_c EXPORT bevops-c-targets INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
  install(EXPORT bevops-c-targets NAMESPACE bevops:: DESTINATION ${package_folder})
  cmake_path(RELATIVE_PATH CMAKE_INSTALL_PREFIX BASE_DIRECTORY ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig
    OUTPUT_VARIABLE prefix_from_pkgconfig)
  configure_file(bindings/c/bevops.pc.in bevops.pc @ONLY)
  install(FILES ${PROJECT_BINARY_DIR}/bevops.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
endif()
install(DIRECTORY include/bevops TYPE INCLUDE)
install(EXPORT bevops-targets NAMESPACE bevops:: DESTINATION ${package_folder})
install(FILES ${PROJECT_BINARY_DIR}/bevops-config.cmake ${PROJECT_BINARY_DIR}/bevops-config-version.cmake
  DESTINATION ${package_folder})
install(FILES LICENSE DESTINATION ${CMAKE_INSTALL_DATADIR}/doc/bevops)
