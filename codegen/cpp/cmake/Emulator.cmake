# The instruction emulator, which stands in for the HIP runtime. The tools are linked to it ahead of
# the real one, so it serves the library's calls too; the library itself is built as always.

if(NOT TW_PLATFORM STREQUAL amd)
  message(FATAL_ERROR "The emulator runs AMD machine code, and the target is ${TW_TARGETS}: name an "
                      "AMD target, such as gfx942.")
endif()
file(STRINGS "${TW_ROOT}/emulator/gpus.hpp" known REGEX "{\"gfx")
string(REGEX MATCHALL "gfx[0-9a-f]+" known "${known}")
list(TRANSFORM TW_TARGETS REPLACE ":.*" "" OUTPUT_VARIABLE TW_EMULATED)
list(REMOVE_DUPLICATES TW_EMULATED)
foreach(target IN LISTS TW_EMULATED)
  if(NOT target IN_LIST known)
    list(JOIN known ", " known)
    message(FATAL_ERROR "The emulator does not know ${target}: choose among ${known}.")
  endif()
endforeach()

# That of the kernels' compiler, since an older one may not know the target.
set(compiler "${CMAKE_${TW_KERNEL_LANGUAGE}_COMPILER}")
string(REGEX MATCH "[0-9]+" release "${CMAKE_${TW_KERNEL_LANGUAGE}_COMPILER_VERSION}")
file(REAL_PATH "${compiler}" compiler)
get_filename_component(folder "${compiler}" DIRECTORY)
find_program(TW_OBJDUMP NAMES llvm-objdump-${release} llvm-objdump NAMES_PER_DIR
  HINTS "${folder}" "${folder}/../llvm/bin" "${folder}/../lib/llvm/bin")
if(NOT TW_OBJDUMP)
  message(FATAL_ERROR "The emulator needs llvm-objdump: install LLVM ${release}'s tools (Debian: apt "
                      "install llvm-${release}), or set TW_OBJDUMP.")
endif()

set(sources access arithmetic code_object control exchange launch memory operation statement
  opcodes scalar_opcodes integer_opcodes float_opcodes conversions hip_runtime)
list(TRANSFORM sources REPLACE ".+" "${TW_ROOT}/emulator/\\0.cpp")
add_library(${TW_NAME}_emulator SHARED ${sources})
tw_common_settings(${TW_NAME}_emulator)
set_target_properties(${TW_NAME}_emulator PROPERTIES
  UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 9 LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/lib")
target_include_directories(${TW_NAME}_emulator PRIVATE "${TW_ROOT}")
target_include_directories(${TW_NAME}_emulator SYSTEM PRIVATE ${TW_VENDOR_INCLUDES})
# Integers wrap and floats round as they are written. Unrolling would only make the build slow.
target_compile_options(${TW_NAME}_emulator PRIVATE
  ${TW_HOST_OPTIONS} ${TW_EXACT} -fwrapv -fno-math-errno -O2 -fno-unroll-loops)
list(GET TW_EMULATED 0 first)
set_source_files_properties("${TW_ROOT}/emulator/hip_runtime.cpp" PROPERTIES
  COMPILE_DEFINITIONS "TW_OBJDUMP=\"${TW_OBJDUMP}\";TW_EMULATED=\"${first}\"")

foreach(tool ${TW_NAME}_verify ${TW_NAME}_profiler)
  get_target_property(libraries ${tool} LINK_LIBRARIES)
  set_property(TARGET ${tool} PROPERTY LINK_LIBRARIES ${TW_NAME}_emulator ${libraries})
endforeach()
