# The verifier and its tests. It needs Tools.cmake.

add_executable(${TW_NAME}_verify
  "${TW_ROOT}/verifier/case.cpp"
  "${TW_ROOT}/verifier/main.cpp"
  "${TW_ROOT}/verifier/suite.cpp")
tw_host_target(${TW_NAME}_verify)
target_link_libraries(${TW_NAME}_verify PRIVATE ${TW_NAME}_tools)

function(tw_verify op dtype)
  add_test(NAME "${op}.${dtype}" COMMAND ${TW_NAME}_verify --op "${op}" --dtype ${dtype})
  # With no GPU to run on, the verifier says so by this status.
  set_tests_properties("${op}.${dtype}" PROPERTIES SKIP_RETURN_CODE 77)
endfunction()

include("${TW_ROOT}/verifier/tests.cmake")
