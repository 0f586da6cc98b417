# The two targets that a user links:
#
#   <name>::<name>       the library: the kernels, the runtime that plans them, and the C interface
#   <name>::tilewright   the kernel templates and building blocks, and that runtime to launch them

if(TARGET ${TW_NAME} OR TARGET ${TW_NAME}::${TW_NAME})
  message(FATAL_ERROR "This build has another CMake target named ${TW_NAME}: give the matrix another `name:`.")
endif()

include("${TW_ROOT}/src/kernels.cmake")
add_library(${TW_NAME}_kernels OBJECT ${TW_KERNEL_SOURCES})
tw_kernel_target(${TW_NAME}_kernels)

# The runtime is compiled as a few units, since starting the compiler and reading the headers would take
# most of each file's time. CMake's own unity builds lie in the build folder, which defeats ccache.
set(runtime_sources platform/${TW_PLATFORM}_device.cpp runtime/units/calls.cpp runtime/units/planning.cpp)
if(TW_HAS_SHAPES)
  list(APPEND runtime_sources runtime/units/shapes.cpp)
endif()
list(TRANSFORM runtime_sources PREPEND "${TW_ROOT}/include/tilewright/")
set_source_files_properties(${runtime_sources} PROPERTIES COMPILE_OPTIONS "${TW_CALL_OPTIONS}")
add_library(${TW_NAME}_runtime OBJECT ${runtime_sources})
if(TW_PLATFORM STREQUAL host)
  # These two run every thread of every kernel, so they stay fully optimised.
  target_sources(${TW_NAME}_runtime PRIVATE
    "${TW_ROOT}/include/tilewright/platform/executor.cpp" "${TW_ROOT}/include/tilewright/platform/fiber.cpp")
endif()
tw_host_target(${TW_NAME}_runtime)
# Its loops are over a few axes or operands, so unrolling and vectorising them would only cost build time.
target_compile_options(${TW_NAME}_runtime PRIVATE -fno-unroll-loops -fno-tree-vectorize)

set(library_type SHARED)
if(DEFINED BUILD_SHARED_LIBS AND NOT BUILD_SHARED_LIBS)
  set(library_type STATIC)
endif()
add_library(${TW_NAME} ${library_type}
  "${TW_ROOT}/include/tilewright/runtime/interface/c_api.cpp" "${TW_ROOT}/include/tilewright/runtime/registry/winners.cpp"
  "${TW_ROOT}/src/registry.cpp"
  $<TARGET_OBJECTS:${TW_NAME}_kernels> $<TARGET_OBJECTS:${TW_NAME}_runtime>)
add_library(${TW_NAME}::${TW_NAME} ALIAS ${TW_NAME})
tw_host_target(${TW_NAME})
target_compile_options(${TW_NAME} PRIVATE ${TW_CALL_OPTIONS})
set_target_properties(${TW_NAME} PROPERTIES
  LINKER_LANGUAGE CXX
  LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/lib" ARCHIVE_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/lib")
target_include_directories(${TW_NAME} INTERFACE "$<BUILD_INTERFACE:${TW_ROOT}/include>")
list(JOIN TW_TARGETS "," joined_targets)
target_compile_definitions(${TW_NAME} PRIVATE "TW_TARGETS=\"${joined_targets}\"")

add_library(${TW_NAME}_tilewright STATIC
  "${TW_ROOT}/include/tilewright/runtime/interface/handmade.cpp" $<TARGET_OBJECTS:${TW_NAME}_runtime>)
add_library(${TW_NAME}::tilewright ALIAS ${TW_NAME}_tilewright)
tw_host_target(${TW_NAME}_tilewright)
set_target_properties(${TW_NAME}_tilewright PROPERTIES
  EXPORT_NAME tilewright ARCHIVE_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/lib")
target_include_directories(${TW_NAME}_tilewright INTERFACE
  "$<BUILD_INTERFACE:${TW_ROOT}/include>" "$<BUILD_INTERFACE:${TW_ROOT}/src>")
target_compile_definitions(${TW_NAME}_tilewright INTERFACE TW_ABI=tilewright_${TW_NAME})
# A vector access may alias any element. The GPUs' arithmetic resists contraction by itself.
target_compile_options(${TW_NAME}_tilewright INTERFACE
  $<$<COMPILE_LANGUAGE:CXX,HIP>:-fno-strict-aliasing>
  $<$<COMPILE_LANGUAGE:CUDA>:--expt-relaxed-constexpr>)
if(TW_PLATFORM STREQUAL host)
  target_compile_definitions(${TW_NAME}_tilewright INTERFACE ${TW_DEFINITIONS})
  target_compile_options(${TW_NAME}_tilewright INTERFACE $<$<COMPILE_LANGUAGE:CXX>:-ffp-contract=off>)
endif()

# A project in C alone has no C++ standard to raise, and its linker does not know the C++ library.
set(cxx_libraries ${CMAKE_CXX_IMPLICIT_LINK_LIBRARIES})
list(FILTER cxx_libraries INCLUDE REGEX "^(stdc\\+\\+|c\\+\\+|m)$")
foreach(part ${TW_NAME} ${TW_NAME}_tilewright)
  target_compile_features(${part} INTERFACE $<$<BOOL:$<CXX_COMPILER_ID>>:cxx_std_17>)
endforeach()
if(library_type STREQUAL STATIC)
  list(TRANSFORM cxx_libraries REPLACE ".+" "$<$<LINK_LANGUAGE:C>:\\0>")
  target_link_libraries(${TW_NAME} INTERFACE ${cxx_libraries})
endif()

# TW_ABI names the inline namespace of every file, so that two libraries can be linked into one program.
foreach(part ${TW_NAME} ${TW_NAME}_kernels ${TW_NAME}_runtime ${TW_NAME}_tilewright)
  target_compile_definitions(${part} PRIVATE TW_ABI=tilewright_${TW_NAME})
endforeach()

if(library_type STREQUAL SHARED)
  tw_export_only(${TW_NAME} "${TW_NAME}_*")
endif()
