cmake_minimum_required(VERSION 4.4)
project(lidar_frame LANGUAGES CXX)

if(PROJECT_IS_TOP_LEVEL)
  find_package(bevops 0.2 REQUIRED)
endif()

add_library(lidar_detector STATIC detector.cc)
target_include_directories(lidar_detector PUBLIC .)
target_link_libraries(lidar_detector PUBLIC bevops::bevops)

add_executable(lidar_frame main.cc)
target_link_libraries(lidar_frame PRIVATE lidar_detector)
