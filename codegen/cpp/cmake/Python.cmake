# The Python package, in python/ of the build folder. It holds the library's objects and links to no
# file of the build, so it can be copied anywhere.

# FindPython would hold a new interpreter to the headers that it found for the last one.
if(PROJECT_IS_TOP_LEVEL)
  get_property(remembered DIRECTORY PROPERTY CACHE_VARIABLES)
  list(FILTER remembered INCLUDE REGEX "^_Python_")
  foreach(variable IN LISTS remembered)
    unset(${variable} CACHE)
  endforeach()
endif()

find_package(Python 3.10 COMPONENTS Interpreter Development.Module)
if(NOT Python_FOUND)
  message(FATAL_ERROR "The Python module needs Python 3.10 or later with its headers (Debian: "
                      "python3-dev). Python_EXECUTABLE chooses the interpreter.")
endif()

set(package "${PROJECT_BINARY_DIR}/python/${TW_NAME}")
add_library(${TW_NAME}_python MODULE
  "${TW_ROOT}/python/array.cpp" "${TW_ROOT}/python/call.cpp" "${TW_ROOT}/python/module.cpp" "${TW_ROOT}/python/xla.cpp"
  $<TARGET_OBJECTS:${TW_NAME}> $<TARGET_OBJECTS:${TW_NAME}_kernels> $<TARGET_OBJECTS:${TW_NAME}_runtime>)
tw_host_target(${TW_NAME}_python)
target_compile_options(${TW_NAME}_python PRIVATE ${TW_CALL_OPTIONS})
target_include_directories(${TW_NAME}_python PRIVATE "${TW_ROOT}")
target_link_libraries(${TW_NAME}_python PRIVATE Python::Module)
# By its full path, since a library named Python has a Python.h of its own.
list(GET Python_INCLUDE_DIRS 0 python_headers)
target_compile_definitions(${TW_NAME}_python PRIVATE
  TW_ABI=tilewright_${TW_NAME} "TW_PYTHON_HEADER=\"${python_headers}/Python.h\"")
set_target_properties(${TW_NAME}_python PROPERTIES
  LINKER_LANGUAGE CXX PREFIX "" OUTPUT_NAME _native SUFFIX .abi3.so
  LIBRARY_OUTPUT_DIRECTORY "$<1:${package}>" INSTALL_RPATH_USE_LINK_PATH ON)
tw_export_only(${TW_NAME}_python PyInit__native)

foreach(file __init__.pyi _arrays.py _autograd.py _axes.py _batching.py _calls.py _derivations.py _derived.py
             _dtypes.py _functorch.py _gradients.py _hip.py _jax.py _kinds.py _library.py _named.py _native.pyi
             _pytorch.py _shapes.py _summing.py _tensors.py _torch.py)
  configure_file("${TW_ROOT}/python/package/${file}" "${package}/${file}" COPYONLY)
endforeach()
file(TOUCH "${package}/py.typed")

# __init__.py calls the ops by number, so it comes only with the extension that it was written for.
if(NOT EXISTS "${package}/__init__.py")
  file(REMOVE "${package}/_native.abi3.so")
  file(WRITE "${package}/__init__.py"
    "raise ImportError('the build of ${TW_NAME} has not finished; run `tilewright build --python`')\n")
endif()
set(functions "${TW_ROOT}/python/package/__init__.py")
set_property(TARGET ${TW_NAME}_python APPEND PROPERTY LINK_DEPENDS "${functions}")
add_custom_command(TARGET ${TW_NAME}_python POST_BUILD VERBATIM
  COMMAND "${CMAKE_COMMAND}" -E copy "${functions}" "${package}")

# What a wheel holds. `cmake --install` leaves it out unless asked for this component.
set(for_wheel DESTINATION ${TW_NAME} COMPONENT python EXCLUDE_FROM_ALL)
install(TARGETS ${TW_NAME}_python LIBRARY ${for_wheel})
install(DIRECTORY "${package}/" ${for_wheel} FILES_MATCHING REGEX "[.](pyi?|typed)$"
  PATTERN __pycache__ EXCLUDE)
