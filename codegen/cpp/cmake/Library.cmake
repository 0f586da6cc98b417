# The library: the kernels, the runtime that plans their launches, and the C interface.

include("${TW_ROOT}/src/kernels.cmake")
add_library(${TW_NAME}_kernels OBJECT ${TW_KERNEL_SOURCES})
tw_kernel_target(${TW_NAME}_kernels)

set(runtime_sources
  platform/${TW_PLATFORM}_device.cpp
  runtime/dispatch.cpp runtime/error.cpp runtime/job.cpp runtime/layout.cpp runtime/overlap.cpp
  runtime/plan.cpp runtime/plan_columns.cpp runtime/plan_flat.cpp runtime/plan_permute.cpp
  runtime/plan_rows.cpp runtime/plan_short_rows.cpp runtime/plan_split.cpp runtime/registry.cpp
  runtime/tuning.cpp)
if(TW_PLATFORM STREQUAL host)
  list(APPEND runtime_sources platform/executor.cpp platform/fiber.cpp)
endif()
list(TRANSFORM runtime_sources PREPEND "${TW_ROOT}/include/tilewright/")
add_library(${TW_NAME}_runtime OBJECT ${runtime_sources})
tw_host_target(${TW_NAME}_runtime)

set(library_type SHARED)
if(DEFINED BUILD_SHARED_LIBS AND NOT BUILD_SHARED_LIBS)
  set(library_type STATIC)
endif()
add_library(${TW_NAME} ${library_type}
  "${TW_ROOT}/include/tilewright/runtime/c_api.cpp" "${TW_ROOT}/src/registry.cpp"
  $<TARGET_OBJECTS:${TW_NAME}_kernels> $<TARGET_OBJECTS:${TW_NAME}_runtime>)
add_library(${TW_NAME}::${TW_NAME} ALIAS ${TW_NAME})
tw_host_target(${TW_NAME})
set_target_properties(${TW_NAME} PROPERTIES
  LINKER_LANGUAGE CXX
  LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/lib" ARCHIVE_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/lib")
target_include_directories(${TW_NAME} INTERFACE "$<BUILD_INTERFACE:${TW_ROOT}/include>")
list(JOIN TW_TARGETS "," joined_targets)
target_compile_definitions(${TW_NAME} PRIVATE "TW_TARGETS=\"${joined_targets}\"")

# Each library has a namespace of its own inside, so that two can be linked into one program.
foreach(part ${TW_NAME} ${TW_NAME}_kernels ${TW_NAME}_runtime)
  target_compile_definitions(${part} PRIVATE tilewright=tilewright_${TW_NAME})
endforeach()

if(library_type STREQUAL SHARED AND NOT APPLE)
  set(exports "${PROJECT_BINARY_DIR}/${TW_NAME}_exports.map")
  file(CONFIGURE OUTPUT "${exports}" CONTENT "{ global: ${TW_NAME}_*; local: *; };\n")
  target_link_options(${TW_NAME} PRIVATE "LINKER:--version-script=${exports}")
endif()
