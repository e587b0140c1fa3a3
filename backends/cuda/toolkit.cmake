# Sets `lack` to why no kernels can be built, if so, and `peers` to the vendor libraries that are found.

# CMake alone would also take a toolkit in /usr/local/cuda that the user has left off the PATH.
find_program(nvcc_on_path nvcc PATHS ENV PATH NO_DEFAULT_PATH NO_CACHE)
if(NOT nvcc_on_path AND NOT CUDAToolkit_ROOT AND NOT DEFINED ENV{CUDAToolkit_ROOT})
  set(lack "nvcc was not on the PATH")
  return()
endif()
find_package(CUDAToolkit 12 QUIET)
if(NOT CUDAToolkit_FOUND OR NOT EXISTS "${CUDAToolkit_NVCC_EXECUTABLE}")
  set(lack "no nvcc of CUDA 12 or later was found")
  return()
endif()

# Each toolkit refuses compilers that are newer than itself, which must not cost the other devices.
file(TOUCH ${CMAKE_CURRENT_BINARY_DIR}/empty.cu)
execute_process(COMMAND ${CUDAToolkit_NVCC_EXECUTABLE} -ccbin ${CMAKE_CXX_COMPILER} -E empty.cu
  WORKING_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR} RESULT_VARIABLE refused OUTPUT_QUIET)
if(refused)
  set(lack "CUDA ${CUDAToolkit_VERSION} did not work with this C++ compiler")
  return()
endif()
set(lack "")

# Looks in the toolkit, the system, and CMAKE_PREFIX_PATH, which may name pip's nvidia/cudnn.
function(find_peer name header library)
  find_path(RIDGEBENCH_${name}_INCLUDE ${header} HINTS ${CUDAToolkit_INCLUDE_DIRS})
  find_library(RIDGEBENCH_${name}_LIBRARY NAMES ${library} HINTS
    ${CUDAToolkit_BIN_DIR}/../lib64 ${CUDAToolkit_BIN_DIR}/../lib ${CUDAToolkit_LIBRARY_DIR})
  if(RIDGEBENCH_${name}_INCLUDE AND RIDGEBENCH_${name}_LIBRARY)
    set(peers ${peers} ${name} PARENT_SCOPE)
  else()
    message(STATUS "No ${name} peer: ${header} or its library was not found")
  endif()
endfunction()
find_peer(cublas cublasLt.h "cublasLt;libcublasLt.so.${CUDAToolkit_VERSION_MAJOR}")
find_peer(cudnn cudnn.h "cudnn;libcudnn.so.9")

# The plug-in of one of `peers`, on top of the kernels' plug-in `gpu`, which the tests replace.
function(ridgebench_peer target name gpu)
  file(GLOB sources CONFIGURE_DEPENDS ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/peers/${name}*.cpp)
  get_directory_property(toolkit_headers DIRECTORY ${CMAKE_CURRENT_FUNCTION_LIST_DIR}
    DEFINITION CUDAToolkit_INCLUDE_DIRS)
  add_library(${target} MODULE ${sources})
  target_include_directories(${target} SYSTEM PRIVATE ${RIDGEBENCH_${name}_INCLUDE} ${toolkit_headers})
  target_link_libraries(${target} PRIVATE ${gpu} ridgebench::backend ${RIDGEBENCH_${name}_LIBRARY})
  target_link_options(${target} PRIVATE LINKER:-z,defs)
  target_compile_options(${target} PRIVATE -Wno-deprecated-declarations)
endfunction()
