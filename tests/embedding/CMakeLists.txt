# A project that uses fastfit: installed, or as a subdirectory if FASTFIT_SOURCE names csrc.
cmake_minimum_required(VERSION 3.16)
project(user LANGUAGES C CXX)

if(FASTFIT_SOURCE)
  add_subdirectory(${FASTFIT_SOURCE} fastfit)
else()
  find_package(fastfit REQUIRED)
endif()
find_package(Threads REQUIRED)

add_executable(checks checks.c)
add_executable(threads threads.cpp)
target_link_libraries(checks fastfit::fastfit)
target_link_libraries(threads fastfit::fastfit Threads::Threads)
