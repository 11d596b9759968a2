# The static library and its header, without Python. Link the target fastfit::fastfit.
cmake_minimum_required(VERSION 3.16)
project(fastfit LANGUAGES C)
include(GNUInstallDirs)

if(NOT CMAKE_BUILD_TYPE AND CMAKE_SOURCE_DIR STREQUAL PROJECT_SOURCE_DIR)
  set(CMAKE_BUILD_TYPE Release)
endif()

add_library(fastfit STATIC fastfit.c dispatch.c avx512.c avx2.c baseline.c plain.c)
add_library(fastfit::fastfit ALIAS fastfit)
set_target_properties(fastfit PROPERTIES
  C_STANDARD 11 C_EXTENSIONS OFF POSITION_INDEPENDENT_CODE ON PUBLIC_HEADER fastfit.h)

# Users see the public header alone, and not its neighbours.
configure_file(fastfit.h include/fastfit.h COPYONLY)
target_include_directories(fastfit INTERFACE
  $<BUILD_INTERFACE:${PROJECT_BINARY_DIR}/include> $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)

if(NOT MSVC)
  # The kernels rely on NaN and on exact rounding errors, whatever the enclosing project asks for.
  target_compile_options(fastfit PRIVATE -fno-fast-math -ffp-contract=off -fno-math-errno)
  target_link_libraries(fastfit PUBLIC m)
endif()

install(TARGETS fastfit EXPORT fastfit-config)
install(EXPORT fastfit-config NAMESPACE fastfit:: DESTINATION ${CMAKE_INSTALL_LIBDIR}/cmake/fastfit)
