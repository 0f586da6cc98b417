# The verifier and its tests. It needs Tools.cmake.

add_executable(${TW_NAME}_verify
  "${TW_ROOT}/verifier/case.cpp"
  "${TW_ROOT}/verifier/layout.cpp"
  "${TW_ROOT}/verifier/main.cpp"
  "${TW_ROOT}/verifier/named_case.cpp"
  "${TW_ROOT}/verifier/named_suite.cpp"
  "${TW_ROOT}/verifier/suite.cpp")
tw_host_target(${TW_NAME}_verify)
target_compile_options(${TW_NAME}_verify PRIVATE ${TW_QUICK_BUILD})
target_link_libraries(${TW_NAME}_verify PRIVATE ${TW_NAME}_tools)

if(${TW_PREFIX}_EMULATE)
  include("${TW_ROOT}/cmake/Emulator.cmake")
endif()

function(tw_add_test name)
  add_test(NAME "${name}" COMMAND ${${TW_PREFIX}_TEST_RUNNER} $<TARGET_FILE:${TW_NAME}_verify> ${ARGN})
  # With no GPU to run on, the verifier says so by this status.
  set_tests_properties("${name}" PROPERTIES SKIP_RETURN_CODE 77)
endfunction()

function(tw_verify op dtype)
  if(NOT ${TW_PREFIX}_EMULATE)
    tw_add_test("${op}.${dtype}" --op "${op}" --dtype ${dtype})
  endif()
  foreach(target IN LISTS TW_EMULATED)
    tw_add_test("${op}.${dtype}.${target}.emulated" --op "${op}" --dtype ${dtype})
    set_tests_properties("${op}.${dtype}.${target}.emulated" PROPERTIES
      ENVIRONMENT TILEWRIGHT_EMULATE=${target})
  endforeach()
endfunction()

include("${TW_ROOT}/verifier/tests.cmake")
