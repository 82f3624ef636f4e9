# Installs the library and its headers, for find_package(bevops).
include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/bevops)
configure_package_config_file(cmake/bevops-config.cmake.in bevops-config.cmake INSTALL_DESTINATION ${package_folder})
write_basic_package_version_file(bevops-config-version.cmake COMPATIBILITY SameMinorVersion)

install(TARGETS bevops EXPORT bevops-targets INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY include/bevops TYPE INCLUDE)
install(EXPORT bevops-targets NAMESPACE bevops:: DESTINATION ${package_folder})
install(FILES ${PROJECT_BINARY_DIR}/bevops-config.cmake ${PROJECT_BINARY_DIR}/bevops-config-version.cmake
  DESTINATION ${package_folder})
install(FILES LICENSE DESTINATION ${CMAKE_INSTALL_DATADIR}/doc/bevops)
