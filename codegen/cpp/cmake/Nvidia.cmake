# NVIDIA: CMake's CUDA language builds the kernels.

list(TRANSFORM TW_TARGETS REPLACE "^sm_" "" OUTPUT_VARIABLE TW_ARCHITECTURES)
if(NOT DEFINED CMAKE_CUDA_ARCHITECTURES)
  # For CMake's trial of the compiler. Older releases refuse a family's suffix here, but not on a target.
  list(TRANSFORM TW_ARCHITECTURES REPLACE "f$" "" OUTPUT_VARIABLE CMAKE_CUDA_ARCHITECTURES)
endif()
tw_choose_cuda_compiler()
enable_language(CUDA)
find_package(CUDAToolkit REQUIRED)

set(TW_KERNEL_LANGUAGE CUDA)
set(TW_KERNEL_OPTIONS --expt-relaxed-constexpr -fmad=false -Xcompiler=-Wall,-Wno-missing-declarations,-fno-strict-aliasing)
if(TW_ROOT MATCHES ",")  # nvcc splits a path there, unless it is in quotes
  list(APPEND TW_KERNEL_OPTIONS "-I\"${TW_ROOT}/include\"" "-I\"${TW_ROOT}/src\"")
endif()
set(TW_VENDOR_LIBRARIES CUDA::cudart_static)
set(TW_DEFINITIONS TW_PLATFORM_NVIDIA)
