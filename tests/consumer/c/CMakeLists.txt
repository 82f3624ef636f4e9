# A user's project in C, which needs neither Highway nor a C++ compiler.
cmake_minimum_required(VERSION 4.4)
project(c_consumer LANGUAGES C)

find_package(bevops 0.2 REQUIRED COMPONENTS c)
add_executable(every_operator every_operator.c)
target_link_libraries(every_operator PRIVATE bevops::c)
