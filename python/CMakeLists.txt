find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module)
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
  OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
find_package(nanobind CONFIG REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS binding/*.cc)
nanobind_add_module(_native NOMINSIZE NB_SUPPRESS_WARNINGS ${sources})
target_link_libraries(_native PRIVATE bevops bevops_internal ${CMAKE_DL_LIBS})
set_target_properties(_native PROPERTIES INSTALL_RPATH $ORIGIN)
install(TARGETS _native LIBRARY DESTINATION bevops COMPONENT python)
file(GLOB licence ${nanobind_ROOT}/../../nanobind-*.dist-info/licenses/LICENSE)
install(FILES ${licence} DESTINATION bevops RENAME LICENSE.nanobind COMPONENT python)

# A wheel carries a shared Highway, under the name that the module asks for.
if(hwy_FOUND)
  get_target_property(highway_kind hwy::hwy TYPE)
  if(highway_kind STREQUAL SHARED_LIBRARY)
    get_target_property(highway_file hwy::hwy LOCATION)
    install(FILES ${highway_file} DESTINATION bevops RENAME libhwy.so.${hwy_VERSION_MAJOR} COMPONENT python)
  endif()
endif()
