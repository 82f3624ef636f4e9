# A process loads one library of each name, and whoever asks first chooses it for all. So bevops's
# shared objects have their own libstdc++ and Highway, and show none of their symbols. libgcc_s stays
# shared, since a process needs a single unwinder.
include(CheckLinkerFlag)
check_linker_flag(CXX -static-libstdc++ BEVOPS_HAS_STATIC_LIBSTDCXX)
if(NOT BEVOPS_HAS_STATIC_LIBSTDCXX)
  message(WARNING "libstdc++.a is missing, so bevops will need this compiler's libstdc++ at run time.")
endif()
function(bevops_seal target exports)
  set(exports ${CMAKE_CURRENT_SOURCE_DIR}/${exports})
  target_link_options(${target} PRIVATE LINKER:--as-needed LINKER:--version-script=${exports}
    $<$<AND:$<BOOL:${BEVOPS_HAS_STATIC_LIBSTDCXX}>,$<NOT:$<CONFIG:Sanitized>>>:-static-libstdc++>)
  set_target_properties(${target} PROPERTIES LINK_DEPENDS ${exports} SKIP_BUILD_RPATH ON)
endfunction()

# The shared library: the kernels, the C API, and their registration with other runtimes.
add_library(bevops_c_api OBJECT c/c_api.cc c/kept_call.cc c/status.cc)
target_include_directories(bevops_c_api PRIVATE .)
target_link_libraries(bevops_c_api PRIVATE bevops_internal)
set_target_properties(bevops_c_api PROPERTIES CXX_VISIBILITY_PRESET hidden)

file(GLOB sources CONFIGURE_DEPENDS libtorch/*.cc)
add_library(bevops_c SHARED c/highway_runtime.cc $<TARGET_OBJECTS:bevops_c_api> ${sources})
add_library(bevops::c ALIAS bevops_c)
target_include_directories(bevops_c PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> PRIVATE .)
target_link_libraries(bevops_c PRIVATE $<BUILD_LOCAL_INTERFACE:$<LINK_LIBRARY:WHOLE_ARCHIVE,bevops>>
  $<BUILD_LOCAL_INTERFACE:bevops_internal> $<BUILD_LOCAL_INTERFACE:bevops_highway> ${CMAKE_DL_LIBS})
# The pool's threads are detached, so the library must stay loaded.
target_link_options(bevops_c PRIVATE LINKER:-z,nodelete LINKER:-Bsymbolic-functions)
set_target_properties(bevops_c PROPERTIES CXX_VISIBILITY_PRESET hidden EXPORT_NAME c)

find_path(BEVOPS_ONNXRUNTIME_HEADERS onnxruntime_c_api.h PATH_SUFFIXES onnxruntime onnxruntime/core/session
  DOC "The folder of onnxruntime_c_api.h. Without it, the ONNX Runtime operators are left out.")
if(BEVOPS_ONNXRUNTIME_HEADERS)
  file(GLOB sources CONFIGURE_DEPENDS onnxruntime/*.cc)
  target_sources(bevops_c PRIVATE ${sources})
  target_include_directories(bevops_c SYSTEM PRIVATE ${BEVOPS_ONNXRUNTIME_HEADERS})
endif()

if(BEVOPS_PYTHON)
  # Under a name of its own, since a process may have an installed libbevops_c of another release.
  set_target_properties(bevops_c PROPERTIES OUTPUT_NAME bevops_kernels)
  bevops_seal(bevops_c c/wheel_exports.map)
  install(TARGETS bevops_c LIBRARY DESTINATION bevops COMPONENT python)
  add_subdirectory(python)
else()
  set_target_properties(bevops_c PROPERTIES SOVERSION 1)
  bevops_seal(bevops_c c/exports.map)
endif()
