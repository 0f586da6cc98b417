# The profiler, and the driver and reference that it shares with the verifier.

add_library(${TW_NAME}_tools STATIC
  "${TW_ROOT}/include/tilewright/platform/${TW_PLATFORM}_tool_device.cpp"
  "${TW_ROOT}/tools/driver.cpp"
  "${TW_ROOT}/tools/workload.cpp"
  "${TW_ROOT}/tools/text.cpp"
  "${TW_ROOT}/verifier/arithmetic.cpp"
  "${TW_ROOT}/verifier/data.cpp"
  "${TW_ROOT}/verifier/expected.cpp"
  "${TW_ROOT}/verifier/format.cpp"
  "${TW_ROOT}/verifier/functions.cpp"
  "${TW_ROOT}/verifier/named_axes.cpp"
  "${TW_ROOT}/verifier/ordering.cpp"
  "${TW_ROOT}/verifier/program.cpp"
  "${TW_ROOT}/verifier/programs.cpp"
  "${TW_ROOT}/verifier/reducers.cpp"
  "${TW_ROOT}/verifier/reference.cpp"
  "${TW_ROOT}/verifier/totals.cpp"
  "${TW_ROOT}/verifier/trial.cpp"
  "${TW_ROOT}/verifier/view.cpp")
tw_host_target(${TW_NAME}_tools)
target_include_directories(${TW_NAME}_tools PUBLIC "${TW_ROOT}")
target_link_libraries(${TW_NAME}_tools PUBLIC ${TW_NAME})
# The reference must round exactly as it is written, whatever flags the build has.
target_compile_options(${TW_NAME}_tools PRIVATE -fno-fast-math -ffp-contract=off)

add_executable(${TW_NAME}_profiler
  "${TW_ROOT}/profiler/main.cpp"
  "${TW_ROOT}/profiler/report.cpp"
  "${TW_ROOT}/profiler/selection.cpp")
tw_host_target(${TW_NAME}_profiler)
target_compile_options(${TW_NAME}_profiler PRIVATE ${TW_QUICK_BUILD})
target_link_libraries(${TW_NAME}_profiler PRIVATE ${TW_NAME}_tools)
