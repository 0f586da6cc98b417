# The parts of the project, and which of them are built.

string(TOUPPER "${TW_NAME}" TW_PREFIX)
option(${TW_PREFIX}_TOOLS "Build the verifier and the profiler" ${PROJECT_IS_TOP_LEVEL})
option(${TW_PREFIX}_EMULATE "Run the verifier and the profiler in the emulator of AMD GPUs" OFF)
set(${TW_PREFIX}_TEST_RUNNER "" CACHE STRING "A program that starts each test, and its arguments")
option(${TW_PREFIX}_PYTHON "Build the Python module" OFF)
option(${TW_PREFIX}_EXAMPLES "Offer the tile_example_* targets" ${PROJECT_IS_TOP_LEVEL})

include("${TW_ROOT}/cmake/Platform.cmake")

# These variables are this folder's own copies. A parent with no build type still gets fast
# kernels, and nvcc's fast math, which no later flag undoes, stays out of them.
if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  string(PREPEND CMAKE_CXX_FLAGS "-O2 ")
  string(PREPEND CMAKE_HIP_FLAGS "-O2 ")
endif()
string(TOUPPER "_${CMAKE_BUILD_TYPE}" configuration)
foreach(flags CMAKE_CUDA_FLAGS CMAKE_CUDA_FLAGS${configuration})
  string(REGEX REPLACE "--?use_fast_math" "" ${flags} "${${flags}}")
endforeach()
get_directory_property(inherited COMPILE_OPTIONS)
string(REGEX REPLACE "--?use_fast_math" "" inherited "${inherited}")
set_directory_properties(PROPERTIES COMPILE_OPTIONS "${inherited}")

include("${TW_ROOT}/cmake/Library.cmake")
include("${TW_ROOT}/cmake/Install.cmake")

if(${TW_PREFIX}_TOOLS)
  enable_testing()
  include("${TW_ROOT}/cmake/Tools.cmake")
  include("${TW_ROOT}/cmake/Verify.cmake")
else()
  tw_remove_tools(${TW_NAME})
endif()

if(${TW_PREFIX}_PYTHON)
  include("${TW_ROOT}/cmake/Python.cmake")
endif()

if(${TW_PREFIX}_EXAMPLES)
  include("${TW_ROOT}/cmake/Examples.cmake")
endif()
