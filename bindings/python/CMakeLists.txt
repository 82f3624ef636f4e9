find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module ${SKBUILD_SABI_COMPONENT})
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
  OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
find_package(nanobind CONFIG REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.cc)
# In a domain of its own, it trades no exceptions with modules that have another C++ runtime.
nanobind_add_module(_native STABLE_ABI NOMINSIZE NB_SUPPRESS_WARNINGS NB_DOMAIN bevops ${sources}
  ../libtorch/abi.cc ../libtorch/signature.cc)
target_include_directories(_native PRIVATE ..)
target_link_libraries(_native PRIVATE bevops_c bevops_internal ${CMAKE_DL_LIBS})
bevops_seal(_native exports.map)
set_target_properties(_native PROPERTIES INSTALL_RPATH $ORIGIN SKIP_BUILD_RPATH OFF BUILD_WITH_INSTALL_RPATH ON)

install(TARGETS _native LIBRARY DESTINATION bevops COMPONENT python)
file(GLOB licence ${nanobind_ROOT}/../../nanobind-*.dist-info/licenses/LICENSE)
install(FILES ${licence} DESTINATION bevops RENAME LICENSE.nanobind COMPONENT python)
if(BEVOPS_CUDA_LICENCE)
  install(FILES ${BEVOPS_CUDA_LICENCE} DESTINATION bevops RENAME LICENSE.cuda COMPONENT python)
endif()
