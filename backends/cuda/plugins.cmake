# The plug-ins: our kernels with a static CUDA runtime, and one for each vendor library that is found.
# nvcc runs as a plain command, as CMake 3.25.1 cannot give it C++20.

# The source has nothing newer than 8.0, so one PTX serves every later chip, and is compiled once.
set(code_flags -gencode=arch=compute_80,code=compute_80)
foreach(architecture IN LISTS RIDGEBENCH_CUDA_ARCHITECTURES)
  if(NOT architecture MATCHES "^[0-9]+$" OR architecture LESS 70)
    message(FATAL_ERROR "RIDGEBENCH_CUDA_ARCHITECTURES takes compute capabilities from 70 up, "
                        "such as \"75;90\", not \"${architecture}\"")
  elseif(architecture LESS 75 AND CUDAToolkit_VERSION VERSION_GREATER_EQUAL 13)
    message(FATAL_ERROR "CUDA ${CUDAToolkit_VERSION} has no sm_${architecture}: use CUDA 12")
  elseif(architecture LESS 80)
    list(APPEND code_flags -gencode=arch=compute_${architecture},code=sm_${architecture})
  else()
    list(APPEND code_flags -gencode=arch=compute_80,code=sm_${architecture})
  endif()
endforeach()

file(GLOB kernel_headers CONFIGURE_DEPENDS kernels/*.hpp kernels/*.cuh)
foreach(source IN LISTS kernel_sources)
  cmake_path(GET source STEM name)
  set(object ${CMAKE_CURRENT_BINARY_DIR}/${name}.cu.o)
  add_custom_command(OUTPUT ${object} DEPENDS ${source} ${kernel_headers}
    COMMAND ${CMAKE_CUDA_COMPILER_LAUNCHER} ${CUDAToolkit_NVCC_EXECUTABLE} -std=c++20 ${code_flags}
            -ccbin ${CMAKE_CXX_COMPILER} -Xcompiler=-fPIC -I${PROJECT_SOURCE_DIR}
            -c ${source} -o ${object}
    COMMENT "Compiling kernels/${name}.cu" VERBATIM)
  list(APPEND kernel_objects ${object})
endforeach()

find_package(Threads REQUIRED)
add_library(ridgebench_gpu SHARED ${host_sources} ${kernel_objects})
target_link_libraries(ridgebench_gpu PRIVATE ridgebench::backend CUDA::cudart_static Threads::Threads)
target_link_options(ridgebench_gpu PRIVATE LINKER:--exclude-libs,libcudart_static.a LINKER:-z,defs)
target_compile_options(ridgebench_gpu PRIVATE -O1)  # None of it is in a timed region.
# clang-tidy sees these sources through the shim.
set_target_properties(ridgebench_gpu PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
ridgebench_install_plugin(ridgebench_gpu)
ridgebench_carry_licence(cuda-runtime ${CUDAToolkit_BIN_DIR}/../EULA.txt
  ${CUDAToolkit_BIN_DIR}/../*/*cuda_runtime*/licenses/*)

foreach(name IN LISTS peers)
  set(target ridgebench_${name})
  ridgebench_peer(${target} ${name} ridgebench_gpu)
  target_compile_options(${target} PRIVATE -O1)
  ridgebench_install_plugin(${target})

  # Installed, it tries pip's copies of the library and then the one it was built with.
  set(paths $ORIGIN $ORIGIN/../nvidia/${name}/lib $ORIGIN/../nvidia/cu${CUDAToolkit_VERSION_MAJOR}/lib)
  cmake_path(GET RIDGEBENCH_${name}_LIBRARY PARENT_PATH folder)
  cmake_path(IS_PREFIX PROJECT_SOURCE_DIR ${folder} NORMALIZE in_checkout)
  cmake_path(IS_PREFIX PROJECT_BINARY_DIR ${folder} NORMALIZE in_build)
  if(NOT in_checkout AND NOT in_build)
    list(APPEND paths ${folder})
  endif()
  set_target_properties(${target} PROPERTIES INSTALL_RPATH "${paths}")
endforeach()
