# A user's project. It finds an installed bevops, or builds the one in BEVOPS_SOURCE.
cmake_minimum_required(VERSION 4.4)
project(consumer LANGUAGES CXX)

if(BEVOPS_SOURCE)
  include(FetchContent)
  FetchContent_Declare(bevops SOURCE_DIR ${BEVOPS_SOURCE})
  FetchContent_MakeAvailable(bevops)
else()
  find_package(bevops 0.2 REQUIRED)
endif()

add_executable(consumer main.cc)
target_link_libraries(consumer PRIVATE bevops::bevops)

# Such as a ROS component or a TensorRT plug-in.
add_library(plugin SHARED main.cc)
target_link_libraries(plugin PRIVATE bevops::bevops)
target_link_options(plugin PRIVATE LINKER:--no-undefined)
