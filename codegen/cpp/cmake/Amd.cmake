# AMD: the C++ compiler builds the kernels if it knows HIP; else CMake's HIP language does.

if(CMAKE_HIP_COMPILER_LOADED)  # by a parent project
  set(TW_KERNEL_LANGUAGE HIP)
  set(compiler "${CMAKE_HIP_COMPILER}")
else()
  if(CMAKE_CXX_COMPILER_ID STREQUAL Clang)
    set(compilers "${CMAKE_CXX_COMPILER}")
  else()
    set(TW_KERNEL_LANGUAGE HIP)
    set(compilers ${CMAKE_HIP_COMPILER} $ENV{HIPCXX})
    if(NOT compilers)
      tw_hip_compilers(compilers)
      list(FILTER compilers EXCLUDE REGEX "hipcc$")  # which the HIP language refuses
    endif()
  endif()
  tw_choose_hip_compiler(${compilers})
  set(compiler "${TW_HIP_COMPILER}")
endif()

get_filename_component(compiler_folder "${compiler}" DIRECTORY)
set(rocm_folders "${compiler_folder}/.." "${compiler_folder}/../.." ${TW_ROCM_HOMES})

# HIP's structs differ among releases, so the library must be the one that lies beside the headers.
function(tw_hip_library_beside result headers)
  get_filename_component(home "${headers}/.." ABSOLUTE)
  find_library(tw_beside amdhip64 NO_CACHE NO_DEFAULT_PATH NO_CMAKE_FIND_ROOT_PATH
    PATHS "${home}" PATH_SUFFIXES lib lib64 "lib/${CMAKE_LIBRARY_ARCHITECTURE}")
  set(${result} "${tw_beside}" PARENT_SCOPE)
endfunction()

function(tw_is_whole_hip result headers)
  tw_hip_library_beside(library "${headers}")
  if(NOT library)
    set(${result} FALSE PARENT_SCOPE)
  endif()
endfunction()

find_path(TW_HIP_INCLUDE hip/hip_runtime_api.h HINTS ${rocm_folders} PATH_SUFFIXES include
  VALIDATOR tw_is_whole_hip)
tw_hip_library_beside(TW_VENDOR_LIBRARIES "${TW_HIP_INCLUDE}")
if(NOT TW_HIP_INCLUDE OR NOT TW_VENDOR_LIBRARIES)
  message(FATAL_ERROR "No HIP runtime with both its headers and its library was found: install ROCm "
                      "(Debian: apt install libamdhip64-dev), or set ROCM_PATH.")
endif()
set(TW_VENDOR_INCLUDES "${TW_HIP_INCLUDE}")
set(TW_DEFINITIONS __HIP_PLATFORM_AMD__)

set(TW_ARCHITECTURES ${TW_TARGETS})
if(TW_KERNEL_LANGUAGE STREQUAL CXX)
  list(TRANSFORM TW_TARGETS PREPEND --offload-arch= OUTPUT_VARIABLE offload)
  list(APPEND TW_KERNEL_OPTIONS -xhip ${offload} ${TW_HIP_OPTIONS})
elseif(NOT CMAKE_HIP_COMPILER_LOADED)
  get_filename_component(rocm_home "${TW_HIP_INCLUDE}" DIRECTORY)
  set(CMAKE_HIP_COMPILER "${compiler}")
  set(CMAKE_HIP_PLATFORM amd CACHE STRING "The vendor")  # else nvidia, wherever nvcc is installed
  string(APPEND CMAKE_HIP_FLAGS " --rocm-path=${rocm_home} ${TW_HIP_OPTIONS}")
  if(NOT DEFINED CMAKE_HIP_ARCHITECTURES)
    set(CMAKE_HIP_ARCHITECTURES ${TW_TARGETS})
  endif()
  enable_language(HIP)
endif()
list(APPEND TW_KERNEL_OPTIONS -nogpuinc -DTW_WITHOUT_HIP_HEADERS)
# Pairing scalars for packed arithmetic reorders the words of each load, and so waits for it at once.
list(APPEND TW_KERNEL_OPTIONS -fno-slp-vectorize)
# Every loop that gains from vectors is written with them, so the loop vectoriser only costs build time.
list(APPEND TW_KERNEL_OPTIONS -fno-vectorize)

# HIP's headers before 7.0 take warpSize, which no kernel here reads, from a macro that clang 22 lacks.
file(STRINGS "${TW_HIP_INCLUDE}/hip/hip_version.h" old_headers REGEX "define HIP_VERSION_MAJOR +[0-6]$")
if(old_headers AND CMAKE_${TW_KERNEL_LANGUAGE}_COMPILER_VERSION VERSION_GREATER_EQUAL 22)
  set(TW_PROGRAM_OPTIONS -D__AMDGCN_WAVEFRONT_SIZE=64)
endif()
