# NVIDIA: CMake's CUDA language builds the kernels.

list(TRANSFORM TW_TARGETS REPLACE "^sm_" "" OUTPUT_VARIABLE TW_ARCHITECTURES)
if(NOT DEFINED CMAKE_CUDA_ARCHITECTURES)
  set(CMAKE_CUDA_ARCHITECTURES ${TW_ARCHITECTURES})
endif()
tw_choose_cuda_compiler()
enable_language(CUDA)
find_package(CUDAToolkit REQUIRED)

set(TW_KERNEL_LANGUAGE CUDA)
set(TW_KERNEL_OPTIONS --expt-relaxed-constexpr -fmad=false -Xcompiler=-Wall,-fno-strict-aliasing)
set(TW_VENDOR_LIBRARIES CUDA::cudart_static)
set(TW_DEFINITIONS TW_PLATFORM_NVIDIA)
