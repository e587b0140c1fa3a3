# The plug-in's own sources, compiled by the C++ compiler against the shim. It and the executables
# that load it have a folder of their own, since a plug-in is looked for beside its loader.
find_package(Threads REQUIRED)
set(folder ${PROJECT_BINARY_DIR}/bin/shim)
set(sanitizers -fsanitize=address,alignment -fno-sanitize-recover=all)
get_property(host_sources GLOBAL PROPERTY RIDGEBENCH_CUDA_HOST_SOURCES)
get_property(kernel_sources GLOBAL PROPERTY RIDGEBENCH_CUDA_KERNEL_SOURCES)

add_library(shim_gpu SHARED ${host_sources} ${kernel_sources}
  shim/runtime.cpp shim/sites.cpp shim/threads.cpp shim/wmma.cpp)
target_include_directories(shim_gpu PUBLIC shim)
target_link_libraries(shim_gpu PRIVATE ridgebench::backend ${CMAKE_DL_LIBS} Threads::Threads)
target_link_options(shim_gpu PUBLIC ${sanitizers})
set_target_properties(shim_gpu PROPERTIES OUTPUT_NAME ridgebench_gpu LIBRARY_OUTPUT_DIRECTORY ${folder})
set_source_files_properties(${host_sources} PROPERTIES COMPILE_OPTIONS "-O0;-fsanitize=address")
set_source_files_properties(${kernel_sources} PROPERTIES LANGUAGE CXX COMPILE_OPTIONS
  "-O1;-g1;${sanitizers};-fno-sanitize-address-use-after-scope;-fno-strict-aliasing;-Wno-unknown-pragmas")
set_source_files_properties(shim/threads.cpp shim/wmma.cpp PROPERTIES COMPILE_OPTIONS
  "-O3;-fno-builtin-memcpy;-fno-builtin-memset;-U_FORTIFY_SOURCE")

# The loader again, as in a build that has nvcc.
add_library(shim_loader OBJECT ${PROJECT_SOURCE_DIR}/backends/cuda/devices.cpp)
target_compile_definitions(shim_loader PRIVATE RIDGEBENCH_CUDA_LACK="")
target_compile_options(shim_loader PRIVATE -O0)
target_link_libraries(shim_loader PUBLIC ridgebench::cuda)
set_target_properties(shim_loader PROPERTIES EXPORT_COMPILE_COMMANDS OFF)

ridgebench_test(cuda SOURCES kernels_test.cpp LINKS benches)
target_link_libraries(test_cuda PRIVATE shim_gpu shim_loader)
set_target_properties(test_cuda PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${folder})
