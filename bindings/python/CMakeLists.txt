find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module)
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
  OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
find_package(nanobind CONFIG REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.cc)
# In a domain of its own, it trades no exceptions with modules that have another C++ runtime.
nanobind_add_module(_native NOMINSIZE NB_SUPPRESS_WARNINGS NB_DOMAIN bevops ${sources})
target_link_libraries(_native PRIVATE bevops bevops_internal bevops_highway ${CMAKE_DL_LIBS})

# A process loads one library of each name, and whoever asks first chooses it for all. So the module
# has its own libstdc++ and Highway, shows none of their symbols, and has no search path. libgcc_s
# stays shared, since a process needs a single unwinder.
set(exports ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
target_link_options(_native PRIVATE LINKER:--as-needed LINKER:--version-script=${exports})
set_target_properties(_native PROPERTIES LINK_DEPENDS ${exports} SKIP_BUILD_RPATH ON)
include(CheckLinkerFlag)
check_linker_flag(CXX -static-libstdc++ BEVOPS_HAS_STATIC_LIBSTDCXX)
if(BEVOPS_HAS_STATIC_LIBSTDCXX)
  target_link_options(_native PRIVATE -static-libstdc++)
else()
  message(WARNING "libstdc++.a is missing, so the module will need this compiler's libstdc++ at run time.")
endif()

install(TARGETS _native LIBRARY DESTINATION bevops COMPONENT python)
file(GLOB licence ${nanobind_ROOT}/../../nanobind-*.dist-info/licenses/LICENSE)
install(FILES ${licence} DESTINATION bevops RENAME LICENSE.nanobind COMPONENT python)
