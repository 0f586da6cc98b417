# Unit tests of the C++ building blocks, built as a generated project builds its kernels:
#
#   cmake -S cpp_tests/unit -B build/unit -DGPU_TARGETS=host32
#   cmake --build build/unit && build/unit/bin/unit_tests
cmake_minimum_required(VERSION 3.25)

get_filename_component(TW_ROOT ../../codegen/cpp ABSOLUTE)
include("${TW_ROOT}/cmake/Targets.cmake")
project(unit_tests LANGUAGES CXX)
include("${TW_ROOT}/cmake/Platform.cmake")
include_directories("${TW_ROOT}" ..)

set(tests
  block/block_reduce_test.cpp block/block_scan_test.cpp block/thread_reduce_test.cpp
  block/warp_reduce_test.cpp
  core/extent_test.cpp core/moments_test.cpp core/reducers_test.cpp core/tile_shape_test.cpp)
set(platform ${TW_PLATFORM}_device.cpp ${TW_PLATFORM}_tool_device.cpp)
if(TW_PLATFORM STREQUAL host)
  list(APPEND tests platform/executor_test.cpp)
  list(APPEND platform executor.cpp fiber.cpp)
endif()
list(TRANSFORM platform PREPEND "${TW_ROOT}/tilewright/platform/")

add_library(harness STATIC main.cpp ${platform})
tw_host_target(harness)
add_executable(unit_tests ${tests})
tw_program_with_kernels(unit_tests)
target_link_libraries(unit_tests PRIVATE harness)
