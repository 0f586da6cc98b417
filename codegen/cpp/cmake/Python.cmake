# The Python package, in python/ of the build folder. It holds the library's objects and links to no
# file of the build, so it can be copied anywhere.

find_package(Python 3.10 COMPONENTS Interpreter Development.Module)
if(NOT Python_FOUND)
  message(FATAL_ERROR "The Python module needs Python 3.10 or later with its headers (Debian: "
                      "python3-dev). Python_EXECUTABLE chooses the interpreter.")
endif()

set(package "${PROJECT_BINARY_DIR}/python/${TW_NAME}")
add_library(${TW_NAME}_python MODULE
  "${TW_ROOT}/python/array.cpp" "${TW_ROOT}/python/call.cpp" "${TW_ROOT}/python/module.cpp"
  $<TARGET_OBJECTS:${TW_NAME}> $<TARGET_OBJECTS:${TW_NAME}_kernels> $<TARGET_OBJECTS:${TW_NAME}_runtime>)
tw_host_target(${TW_NAME}_python)
target_include_directories(${TW_NAME}_python PRIVATE "${TW_ROOT}")
target_link_libraries(${TW_NAME}_python PRIVATE Python::Module)
set_target_properties(${TW_NAME}_python PROPERTIES
  LINKER_LANGUAGE CXX PREFIX "" OUTPUT_NAME _native SUFFIX .abi3.so
  LIBRARY_OUTPUT_DIRECTORY "$<1:${package}>")
if(NOT APPLE)
  set(exports "${PROJECT_BINARY_DIR}/${TW_NAME}_python_exports.map")
  file(CONFIGURE OUTPUT "${exports}" CONTENT "{ global: PyInit__native; local: *; };\n")
  target_link_options(${TW_NAME}_python PRIVATE "LINKER:--version-script=${exports}")
endif()

foreach(file __init__.py __init__.pyi _arrays.py _dtypes.py _library.py _native.pyi _torch.py)
  configure_file("${TW_ROOT}/python/package/${file}" "${package}/${file}" COPYONLY)
endforeach()
file(TOUCH "${package}/py.typed")
