# Reads GPU_TARGETS into TW_TARGETS and TW_PLATFORM (amd, nvidia or host). It runs before project(),
# since the targets decide the compiler, and hipcc must be told its platform before CMake tries it.

# pip would put such a wheel in the place of the other package, whatever its case.
string(TOLOWER "${TW_NAME}" distribution)
if(SKBUILD AND CMAKE_SOURCE_DIR STREQUAL CMAKE_CURRENT_SOURCE_DIR AND distribution STREQUAL "kernels")
  message(FATAL_ERROR "A wheel called kernels would replace PyPI's package of that name, which transformers "
                      "needs: give the matrix a name of your own, such as `name: my_kernels`, and generate again.")
endif()

include("${CMAKE_CURRENT_LIST_DIR}/Compilers.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/DefaultTargets.cmake")

if(CMAKE_SOURCE_DIR STREQUAL CMAKE_CURRENT_SOURCE_DIR)
  set(GPU_TARGETS "${GPU_TARGETS}" CACHE STRING "gfx90a,gfx942,...; or sm_90,...; or host32 or host64")
  if(NOT CMAKE_BUILD_TYPE)
    set(CMAKE_BUILD_TYPE Release CACHE STRING "The kind of build" FORCE)
  endif()
endif()

# A default stays out of the cache's GPU_TARGETS, where it would outrank a variable that is set later.
set(TW_TARGETS "${GPU_TARGETS}")
set(TW_TARGETS_SOURCE GPU_TARGETS)
if(NOT GPU_TARGETS)
  tw_default_targets()
endif()
set(given "${TW_TARGETS}")
string(REPLACE "," ";" TW_TARGETS "${TW_TARGETS}")
list(TRANSFORM TW_TARGETS STRIP)
list(TRANSFORM TW_TARGETS REPLACE "^host$" host64)
list(REMOVE_ITEM TW_TARGETS "")
list(REMOVE_DUPLICATES TW_TARGETS)

if(TW_TARGETS MATCHES "^(gfx[-0-9a-z]+(:[a-z]+[-+])*(;|$))+$")
  set(TW_PLATFORM amd)
elseif(TW_TARGETS MATCHES "^(sm_[0-9]+[af]?(;|$))+$")
  set(TW_PLATFORM nvidia)
elseif(TW_TARGETS MATCHES "^host(32|64)$")
  set(TW_PLATFORM host)
else()
  message(FATAL_ERROR "${TW_TARGETS_SOURCE} gives '${given}'. Set GPU_TARGETS to AMD targets (gfx90a,gfx942), "
                      "NVIDIA targets (sm_80,sm_90), or one of host32 and host64.")
endif()

if(TW_PLATFORM STREQUAL amd AND NOT CMAKE_CXX_COMPILER AND NOT CMAKE_TOOLCHAIN_FILE
   AND NOT "$ENV{CXX}" MATCHES "(hipcc|clang)[^/]*$")
  tw_hip_compilers(compilers)
  tw_choose_hip_compiler(${compilers})
  set(CMAKE_CXX_COMPILER "${TW_HIP_COMPILER}" CACHE FILEPATH "The C++ compiler")
endif()

# With nvcc installed hipcc takes NVIDIA for its platform, and with no target it probes for a GPU.
if("${CMAKE_CXX_COMPILER};$ENV{CXX}" MATCHES "hipcc[^/;]*(;|$)")
  set(ENV{HIP_PLATFORM} amd)
  set(TW_HIPCC_ENVIRONMENT "${CMAKE_COMMAND}" -E env HIP_PLATFORM=amd)
  if(NOT DEFINED ENV{HCC_AMDGPU_TARGET} OR "$ENV{HCC_AMDGPU_TARGET}" STREQUAL gfx90a)
    set(ENV{HCC_AMDGPU_TARGET} gfx90a)  # for files that hold no kernel
    list(APPEND TW_HIPCC_ENVIRONMENT HCC_AMDGPU_TARGET=gfx90a)
  endif()
endif()
