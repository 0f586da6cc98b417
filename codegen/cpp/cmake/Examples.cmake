# The examples. None is built until it is asked for:
#
#   cmake --build build --target tile_example_reduce && build/bin/tile_example_reduce -m=512

enable_language(C)

add_library(${TW_NAME}_example_support STATIC EXCLUDE_FROM_ALL
  "${TW_ROOT}/include/tilewright/platform/${TW_PLATFORM}_tool_device.cpp"
  "${TW_ROOT}/examples/device.cpp" "${TW_ROOT}/examples/support.cpp" "${TW_ROOT}/tools/text.cpp")
tw_host_target(${TW_NAME}_example_support)
target_include_directories(${TW_NAME}_example_support PRIVATE "${TW_ROOT}")
target_link_libraries(${TW_NAME}_example_support PUBLIC ${TW_NAME}::tilewright)

foreach(example reduce elementwise)
  add_executable(tile_example_${example} EXCLUDE_FROM_ALL "${TW_ROOT}/examples/${example}.cpp")
  tw_program_with_kernels(tile_example_${example})
  target_link_libraries(tile_example_${example} PRIVATE ${TW_NAME}_example_support)
endforeach()

add_executable(tile_example_c EXCLUDE_FROM_ALL "${TW_ROOT}/examples/call_from_c.c")
set_target_properties(tile_example_c PROPERTIES
  C_STANDARD 99 BUILD_RPATH_USE_ORIGIN ON RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/bin")
target_compile_options(tile_example_c PRIVATE ${TW_WARNINGS})
target_link_libraries(tile_example_c PRIVATE ${TW_NAME} ${TW_NAME}_example_support)

add_custom_target(tile_examples)
add_dependencies(tile_examples tile_example_reduce tile_example_elementwise tile_example_c)
