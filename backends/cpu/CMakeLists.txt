find_package(OpenMP QUIET COMPONENTS CXX)
if(NOT OpenMP_FOUND)
  ridgebench_missing("OpenMP, which g++ comes with" "g++ && export CXX=g++")
endif()
ridgebench_backend(cpu REAL_HARDWARE SOURCES
  backend.cpp buffer.cpp elastic.cpp embedding.cpp powercap.cpp probes.cpp stencil.cpp team.cpp
  conversions.cpp narrow_probes.cpp topology.cpp
  attention/blocks.cpp attention/launcher.cpp attention/query_block.cpp)
target_sources(ridgebench_cpu PRIVATE
  grids/elastic_solver.cpp grids/schedule.cpp grids/tuning.cpp grids/wavefront.cpp)
target_link_libraries(ridgebench_cpu PRIVATE OpenMP::OpenMP_CXX)
ridgebench_inner_loops(conversions.cpp embedding.cpp probes.cpp
  OPTIONS -O3 -ffp-contract=fast -fno-trapping-math -Wno-psabi)
# These unroll by pragma, and -O3 only makes them slower to compile.
ridgebench_inner_loops(elastic.cpp stencil.cpp grids/elastic_solver.cpp grids/wavefront.cpp
  OPTIONS -O2 -ffp-contract=fast -Wno-psabi)
ridgebench_inner_loops(attention/blocks.cpp
  OPTIONS -O2 -ffp-contract=fast -ffinite-math-only -fno-signed-zeros -Wno-psabi)

option(RIDGEBENCH_ONEDNN "Run neural layers on the CPU with oneDNN, if it is found" ON)
if(RIDGEBENCH_ONEDNN)
  include(${PROJECT_SOURCE_DIR}/cmake/FindOneDnn.cmake)
endif()
if(TARGET ridgebench_dnnl)
  target_sources(ridgebench_cpu PRIVATE
    onednn/attention.cpp onednn/experts.cpp onednn/gates.cpp onednn/isa.cpp onednn/layers.cpp
    onednn/pipeline.cpp onednn/plans.cpp onednn/products.cpp onednn/recurrent.cpp onednn/signs.cpp
    onednn/simple.cpp onednn/terms.cpp)
  ridgebench_inner_loops(onednn/experts.cpp onednn/gates.cpp onednn/signs.cpp
    OPTIONS -O3 -ffp-contract=fast -fno-trapping-math -Wno-psabi)
  target_link_libraries(ridgebench_cpu PRIVATE ridgebench_dnnl)
  ridgebench_carry(ridgebench_dnnl)
  set(notices ${dnnl_include}/../share/doc/*dnn*)
  ridgebench_carry_licence(onednn ${notices}/LICENSE ${notices}/THIRD-PARTY-PROGRAMS ${notices}/copyright)
else()
  message(STATUS "Building without oneDNN: the CPU will run only stencils, embeddings and attention")
  target_sources(ridgebench_cpu PRIVATE onednn/absent.cpp)
endif()
