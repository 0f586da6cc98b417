# How each platform compiles. It defines:
#
#   tw_kernel_target(<target>)          its sources hold kernels
#   tw_program_with_kernels(<target>)   they hold kernels and ordinary host code
#   tw_host_target(<target>)            its sources are plain C++, and may call the vendor's runtime
#   tw_export_only(<target> <symbols>)  a shared object shows no other symbols
#
# Every setting goes on a target, so a parent project's flags stay as they are.

# The registry declares each unit's functions for itself.
set(TW_WARNINGS -Wall -Wextra -Wno-missing-declarations)
# A subexpression has one value wherever it stands, and a vector access may alias any element.
set(TW_EXACT -fno-fast-math -ffp-contract=off -fno-strict-aliasing)

# -O1 about halves the build time. It is for code that need not be fast.
set(TW_QUICK_BUILD "")
set(TW_CALL_OPTIONS "")  # for the runtime, the C interface and the Python module
if(CMAKE_CXX_FLAGS_RELEASE MATCHES "-O[23]")
  set(TW_QUICK_BUILD $<$<CONFIG:Release>:-O1>)
  # Clang compiles the code on a call's path faster at -Os, at a cost of about 30 ns for each call
  # that is planned. With GCC the cost would be 200 ns.
  if(CMAKE_CXX_COMPILER_ID MATCHES Clang)
    set(TW_CALL_OPTIONS $<$<CONFIG:Release>:-Os>)
  endif()
endif()

set(TW_KERNEL_LANGUAGE CXX)
set(TW_KERNEL_OPTIONS ${TW_WARNINGS} ${TW_EXACT})
set(TW_HOST_OPTIONS ${TW_WARNINGS})
set(TW_PROGRAM_OPTIONS "")
set(TW_DEFINITIONS "")
set(TW_VENDOR_INCLUDES "")
set(TW_VENDOR_LIBRARIES "")

if(TW_HIPCC_ENVIRONMENT)
  list(PREPEND CMAKE_CXX_COMPILER_LAUNCHER ${TW_HIPCC_ENVIRONMENT})
  list(PREPEND CMAKE_CXX_LINKER_LAUNCHER ${TW_HIPCC_ENVIRONMENT})
  list(APPEND TW_HOST_OPTIONS -xc++)  # hipcc takes every .cpp for HIP
endif()

if(TW_PLATFORM STREQUAL amd)
  include("${TW_ROOT}/cmake/Amd.cmake")
elseif(TW_PLATFORM STREQUAL nvidia)
  include("${TW_ROOT}/cmake/Nvidia.cmake")
else()
  string(REPLACE host "" wave_size "${TW_TARGETS}")
  set(TW_DEFINITIONS TW_HOST_WAVE_SIZE=${wave_size})
  # The executor is for checking, so neither its kernels nor its calls need to be fast.
  set(TW_KERNEL_OPTIONS ${TW_HOST_OPTIONS} ${TW_EXACT} ${TW_QUICK_BUILD})
  set(TW_CALL_OPTIONS ${TW_QUICK_BUILD})
endif()

function(tw_common_settings target)
  set_target_properties(${target} PROPERTIES
    CXX_STANDARD 17 CUDA_STANDARD 17 HIP_STANDARD 17 CXX_EXTENSIONS OFF CXX_SCAN_FOR_MODULES OFF
    CXX_VISIBILITY_PRESET hidden CUDA_VISIBILITY_PRESET hidden HIP_VISIBILITY_PRESET hidden
    VISIBILITY_INLINES_HIDDEN ON POSITION_INDEPENDENT_CODE ON
    BUILD_RPATH_USE_ORIGIN ON  # a full path would be split at its commas and colons
    RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/bin")
  target_include_directories(${target} PRIVATE "${TW_ROOT}/include" "${TW_ROOT}/src")
  target_compile_definitions(${target} PRIVATE ${TW_DEFINITIONS})
  if(NOT PROJECT_IS_TOP_LEVEL)  # a parent's warnings, which may be errors, are for its own code
    target_compile_options(${target} PRIVATE -w)
  endif()
endfunction()

function(tw_kernel_target target)
  tw_common_settings(${target})
  target_compile_options(${target} PRIVATE ${TW_KERNEL_OPTIONS})
  if(NOT TW_KERNEL_LANGUAGE STREQUAL CXX)
    get_target_property(sources ${target} SOURCES)
    set_source_files_properties(${sources} PROPERTIES LANGUAGE ${TW_KERNEL_LANGUAGE})
    set_target_properties(${target} PROPERTIES ${TW_KERNEL_LANGUAGE}_ARCHITECTURES "${TW_ARCHITECTURES}")
  endif()
endfunction()

function(tw_host_target target)
  tw_common_settings(${target})
  target_compile_options(${target} PRIVATE ${TW_HOST_OPTIONS})
  target_include_directories(${target} SYSTEM PRIVATE ${TW_VENDOR_INCLUDES})
  target_link_libraries(${target} PRIVATE ${TW_VENDOR_LIBRARIES})
endfunction()

# The C++ library's headers need the HIP headers that the library's own kernels go without.
function(tw_program_with_kernels target)
  list(REMOVE_ITEM TW_KERNEL_OPTIONS -nogpuinc -DTW_WITHOUT_HIP_HEADERS)
  list(APPEND TW_KERNEL_OPTIONS ${TW_PROGRAM_OPTIONS})
  tw_kernel_target(${target})
  target_include_directories(${target} SYSTEM PRIVATE ${TW_VENDOR_INCLUDES})
  set_target_properties(${target} PROPERTIES LINKER_LANGUAGE CXX)
endfunction()

function(tw_export_only target symbols)
  if(NOT APPLE)
    set(exports "${PROJECT_BINARY_DIR}/${target}_exports.map")
    file(CONFIGURE OUTPUT "${exports}" CONTENT "{ global: ${symbols}; local: *; };\n")
    # LINKER: would split the path at its commas.
    target_link_options(${target} PRIVATE "SHELL:-Xlinker \"--version-script=${exports}\"")
  endif()
endfunction()
