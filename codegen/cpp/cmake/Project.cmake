# The parts of the project, and which of them are built.

string(TOUPPER "${TW_NAME}" TW_PREFIX)
option(${TW_PREFIX}_TOOLS "Build the verifier and the profiler" ${PROJECT_IS_TOP_LEVEL})
option(${TW_PREFIX}_PYTHON "Build the Python module" OFF)

include("${TW_ROOT}/cmake/Platform.cmake")
include("${TW_ROOT}/cmake/Library.cmake")
include("${TW_ROOT}/cmake/Install.cmake")

if(${TW_PREFIX}_TOOLS)
  enable_testing()
  include("${TW_ROOT}/cmake/Tools.cmake")
  include("${TW_ROOT}/cmake/Verify.cmake")
endif()

if(${TW_PREFIX}_PYTHON)
  include("${TW_ROOT}/cmake/Python.cmake")
endif()
