# Finds a GPU compiler that can build TW_TARGETS, or stops with one sentence on what to install.

file(GLOB versioned_rocm "${CMAKE_SYSROOT}/opt/rocm-*")
list(SORT versioned_rocm COMPARE NATURAL ORDER DESCENDING)
set(TW_ROCM_HOMES ${ROCM_PATH} $ENV{ROCM_PATH} "${CMAKE_SYSROOT}/opt/rocm" ${versioned_rocm})
set(TW_UNKNOWN_TARGET "invalid target ID|unsupported [A-Z]+ gpu architecture")  # in clang's words
set(TW_OLDEST_NVCC 12.0)
set(TW_TOO_OLD_TARGET "^sm_[1-6][0-9]$")

# Every compiler that may know HIP, the most usual first.
function(tw_hip_compilers result)
  cmake_path(CONVERT "$ENV{PATH}" TO_CMAKE_PATH_LIST folders)
  foreach(home IN LISTS TW_ROCM_HOMES)
    list(APPEND folders "${home}/bin" "${home}/llvm/bin")
  endforeach()
  set(found "")
  foreach(name hipcc amdclang++ clang++-[0-9][0-9] clang++)
    foreach(folder IN LISTS folders)
      get_filename_component(folder "${folder}" REALPATH)
      file(GLOB versions LIST_DIRECTORIES false "${folder}/${name}")
      list(REVERSE versions)
      list(APPEND found ${versions})
    endforeach()
  endforeach()
  list(REMOVE_DUPLICATES found)
  set(${result} "${found}" PARENT_SCOPE)
endfunction()

# Compiles a kernel that needs the device library. `errors` is empty if that worked.
function(tw_probe_hip errors compiler)
  set(probe "${CMAKE_CURRENT_BINARY_DIR}/CMakeFiles/hip_probe")
  file(WRITE "${probe}.cpp" [[
    extern "C" __attribute__((device)) float __ocml_exp_f32(float);
    __attribute__((global)) void probe(float* x) { *x = __ocml_exp_f32(*x); }
  ]])
  list(TRANSFORM TW_TARGETS PREPEND --offload-arch= OUTPUT_VARIABLE offload)
  execute_process(
    COMMAND "${CMAKE_COMMAND}" -E env HIP_PLATFORM=amd "${compiler}" ${ARGN}
            -xhip ${offload} -nogpuinc --cuda-device-only -O1 -c "${probe}.cpp" -o "${probe}.o"
    RESULT_VARIABLE status OUTPUT_VARIABLE said ERROR_VARIABLE said)
  if(status EQUAL 0)
    set(${errors} "" PARENT_SCOPE)
  else()
    string(REGEX MATCH "error: [^\n]*" first "${said}")
    string(REGEX MATCH "[^\n]+" first "${first}\n${said}\n${status}")
    set(${errors} "${first}" PARENT_SCOPE)
  endif()
endfunction()

function(tw_explain_hip_failure compiler errors)
  list(JOIN TW_TARGETS "," targets)
  string(REGEX MATCH "gfx[-0-9a-z]+(:[a-z]+[-+])*" target "${errors} ${targets}")
  set(release "a newer ROCm or clang")
  if(target MATCHES "^gfx95")
    set(release "ROCm 7.0 or later, or clang 20 or later")
  elseif(target MATCHES "^gfx120")
    set(release "ROCm 6.4 or later, or clang 19 or later")
  elseif(target MATCHES "^gfx(942|110)")
    set(release "ROCm 6.0 or later, or clang 17 or later")
  endif()
  if(errors MATCHES "${TW_UNKNOWN_TARGET}")
    message(FATAL_ERROR "${compiler} does not know ${target}: check the name, or install ${release}.")
  elseif(errors MATCHES "cannot find ROCm device library")
    message(FATAL_ERROR "${compiler} has no device library for ${target}: install ${release} with "
                        "rocm-device-libs, and set ROCM_PATH.")
  elseif(errors MATCHES "invalid offload arch combinations")
    message(FATAL_ERROR "${targets} cannot share a library: give a suffix such as xnack to every "
                        "target of one architecture, or to none.")
  endif()
  message(FATAL_ERROR "${compiler} cannot build ${targets} (${errors}): install ROCm, or clang with "
                      "lld and clang-offload-bundler.")
endfunction()

# Sets TW_HIP_COMPILER to the first of the arguments that works, and TW_HIP_OPTIONS to what it needs.
function(tw_choose_hip_compiler)
  if(TW_HIP_COMPILER IN_LIST ARGN AND TW_HIP_TARGETS STREQUAL TW_TARGETS)
    return()
  elseif(NOT ARGN)
    message(FATAL_ERROR "No HIP compiler was found: install ROCm (Debian: apt install hipcc), then "
                        "put hipcc or amdclang++ on PATH, or set ROCM_PATH.")
  endif()
  # A distribution's clang may be newer than its device libraries, or not know where they are.
  set(libraries "")
  foreach(home ${TW_ROCM_HOMES} $ENV{CONDA_PREFIX} /usr)
    file(GLOB found "${home}/amdgcn/bitcode" "${home}/lib/amdgcn/bitcode" "${home}/lib/*/amdgcn/bitcode"
                    "${home}/lib/llvm*/lib/clang/*/amdgcn/bitcode")
    list(APPEND libraries ${found})
  endforeach()
  list(TRANSFORM libraries PREPEND --rocm-device-lib-path=)

  foreach(compiler IN LISTS ARGN)
    foreach(option "" ${libraries})
      tw_probe_hip(errors "${compiler}" ${option})
      if(NOT errors)
        set(TW_HIP_COMPILER "${compiler}" CACHE INTERNAL "")
        set(TW_HIP_OPTIONS "${option}" CACHE INTERNAL "")
        set(TW_HIP_TARGETS "${TW_TARGETS}" CACHE INTERNAL "")
        return()
      endif()
      # Blame the first compiler that knows the targets, else the first of all.
      set(knows TRUE)
      if(errors MATCHES "${TW_UNKNOWN_TARGET}")
        set(knows FALSE)
      endif()
      if(NOT DEFINED blamed_knows OR (knows AND NOT blamed_knows))
        set(blamed "${compiler}")
        set(blamed_errors "${errors}")
        set(blamed_knows ${knows})
      endif()
      if(NOT knows)
        break()
      endif()
    endforeach()
  endforeach()
  tw_explain_hip_failure("${blamed}" "${blamed_errors}")
endfunction()

# The nvcc that the user or a parent project has chosen, else the first that is installed.
function(tw_find_nvcc result)
  set(nvcc ${CMAKE_CUDA_COMPILER} $ENV{CUDACXX})
  if(nvcc)
    list(GET nvcc 0 nvcc)
  else()
    find_program(installed nvcc NO_CACHE HINTS ${CUDAToolkit_ROOT}
      PATHS ENV CUDA_HOME ENV CUDA_PATH "${CMAKE_SYSROOT}/usr/local/cuda" PATH_SUFFIXES bin
      NO_CMAKE_SYSTEM_PATH NO_CMAKE_FIND_ROOT_PATH)
    set(nvcc "${installed}")
  endif()
  set(${result} "${nvcc}" PARENT_SCOPE)
endfunction()

# Sets CMAKE_CUDA_COMPILER, unless the user or a parent project has chosen one.
function(tw_choose_cuda_compiler)
  foreach(target IN LISTS TW_TARGETS)
    if(target MATCHES "${TW_TOO_OLD_TARGET}")
      message(FATAL_ERROR "${target} is too old: the kernels need sm_70 or later.")
    endif()
  endforeach()
  tw_find_nvcc(nvcc)
  execute_process(COMMAND "${nvcc}" --version OUTPUT_VARIABLE said ERROR_QUIET)
  if(said MATCHES "release ([0-9]+[.][0-9]+)" AND CMAKE_MATCH_1 VERSION_LESS TW_OLDEST_NVCC)
    message(FATAL_ERROR "${nvcc} is release ${CMAKE_MATCH_1}: install CUDA ${TW_OLDEST_NVCC} or later, and "
                        "put its nvcc on PATH or name it in CUDACXX.")
  elseif(CMAKE_CUDA_COMPILER OR DEFINED ENV{CUDACXX})
    return()
  endif()
  if(NOT nvcc)
    message(FATAL_ERROR "nvcc was not found: install the CUDA toolkit, then put nvcc on PATH or set "
                        "CUDA_HOME.")
  endif()
  set(codes "")
  foreach(target IN LISTS TW_TARGETS)
    string(REPLACE sm_ compute_ virtual ${target})
    list(APPEND codes -gencode=arch=${virtual},code=${target})
    execute_process(COMMAND "${nvcc}" --dryrun ${codes} -c probe.cu OUTPUT_QUIET ERROR_VARIABLE said)
    if(said MATCHES "Unsupported gpu architecture")
      message(FATAL_ERROR "${nvcc} does not know ${target}: check the name, or install a CUDA toolkit "
                          "that has it and put its nvcc on PATH.")
    elseif(said MATCHES "The same GPU code")
      message(FATAL_ERROR "An architecture and its family, as in sm_100 and sm_100f, cannot share a "
                          "library: leave out ${target}.")
    endif()
  endforeach()
  set(CMAKE_CUDA_COMPILER "${nvcc}" CACHE FILEPATH "The CUDA compiler")
endfunction()
