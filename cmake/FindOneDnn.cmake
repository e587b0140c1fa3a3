# Defines ridgebench_dnnl if oneDNN 3.x on OpenMP is under DNNL_ROOT, in Intel's wheels, or on the
# system. The wheels' own CMake files are not used: they name folders that the wheels lack.
set(hints ${DNNL_ROOT} $ENV{DNNL_ROOT})
if(NOT hints)
  # pip's isolated build environments put the wheels' files some levels above site-packages.
  find_package(Python QUIET COMPONENTS Interpreter)
  execute_process(
    COMMAND ${Python_EXECUTABLE} -c
      "import importlib.metadata as m; print(next(f.locate().resolve().parents[1] for f in m.files('onednn-devel-cpu-gomp') if f.match('include/dnnl.hpp')), end='')"
    OUTPUT_VARIABLE hints ERROR_QUIET)
endif()

find_path(dnnl_include oneapi/dnnl/dnnl_common.hpp HINTS ${hints} PATH_SUFFIXES include NO_CACHE)
find_library(dnnl_library NAMES libdnnl.so.3 dnnl HINTS ${hints} PATH_SUFFIXES lib lib64 NO_CACHE)
if(dnnl_include AND dnnl_library)
  file(STRINGS ${dnnl_include}/oneapi/dnnl/dnnl_config.h runtime
       REGEX "define DNNL_CPU_THREADING_RUNTIME DNNL_RUNTIME_OMP")
endif()

if(runtime)
  message(STATUS "Found oneDNN: ${dnnl_library}")
  add_library(ridgebench_dnnl SHARED IMPORTED GLOBAL)
  set_target_properties(ridgebench_dnnl PROPERTIES
    IMPORTED_LOCATION ${dnnl_library} INTERFACE_INCLUDE_DIRECTORIES ${dnnl_include})
elseif(DNNL_ROOT OR DEFINED ENV{DNNL_ROOT})
  message(FATAL_ERROR "DNNL_ROOT (${hints}) holds no oneDNN 3.x that is built on OpenMP")
endif()
