# Removes what an earlier build left in this folder that could pass for this one's. It runs first, so
# that no error or interruption leaves an old Python module that still imports.

function(tw_remove_module name)
  set(package "${CMAKE_CURRENT_BINARY_DIR}/python/${name}")
  if(EXISTS "${package}/_native.pyi")  # else it is the user's own
    file(REMOVE_RECURSE "${package}")
  endif()
endfunction()

function(tw_remove_built)
  list(TRANSFORM ARGN PREPEND "${CMAKE_CURRENT_BINARY_DIR}/")
  file(REMOVE_RECURSE ${ARGN})
endfunction()

function(tw_remove_tools name)
  tw_remove_built(CTestTestfile.cmake bin/${name}_verify bin/${name}_profiler lib${name}_tools.a
    lib/lib${name}_emulator.so)
endfunction()

function(tw_remove_library name)
  tw_remove_module(${name})
  tw_remove_tools(${name})
  tw_remove_built(lib/lib${name}.so lib/lib${name}.a lib/lib${name}_tilewright.a CMakeFiles/Export
    ${name}Config.cmake ${name}ConfigVersion.cmake ${name}_exports.map ${name}_python_exports.map
    lib${name}_example_support.a bin/tile_example_c bin/tile_example_elementwise bin/tile_example_reduce)
  foreach(part "" _kernels _runtime _tilewright _tools _verify _profiler _emulator _python _example_support)
    tw_remove_built(CMakeFiles/${name}${part}.dir)
  endforeach()
endfunction()

block()
  # The manifest has a digest of every file of the project.
  set(manifest "${TW_ROOT}/manifest.json")
  set(digest "")
  if(EXISTS "${manifest}")
    file(SHA256 "${manifest}" digest)
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${manifest}")
  endif()

  if(NOT GPU_TARGETS)
    set(GPU_TARGETS host)
  endif()
  set(record "${CMAKE_CURRENT_BINARY_DIR}/tilewright_configured.txt")
  set(now "${TW_NAME} ${digest} ${GPU_TARGETS}")
  set(before "")
  if(EXISTS "${record}")
    file(READ "${record}" before)
  endif()

  if(NOT before STREQUAL now)
    tw_remove_module(${TW_NAME})
    if(before MATCHES "^([A-Za-z0-9_]+) " AND NOT CMAKE_MATCH_1 STREQUAL TW_NAME)
      tw_remove_library(${CMAKE_MATCH_1})
    endif()
    file(WRITE "${record}" "${now}")
  endif()
endblock()
