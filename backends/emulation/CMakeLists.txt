ridgebench_room(emulation SOURCES
  breakdown.cpp compiler.cpp emulator.cpp timeline.cpp
  engine/execute.cpp engine/fold.cpp engine/schedule.cpp engine/storage.cpp
  lowering/plan_builder.cpp lowering/expression.cpp lowering/grids.cpp lowering/linear.cpp
  lowering/attention.cpp lowering/experts.cpp lowering/recurrent.cpp lowering/simple.cpp
  tiling/attention_layout.cpp tiling/attention_search.cpp tiling/attention_tasks.cpp
  tiling/attention_writer.cpp
  tiling/builder.cpp tiling/matrix_search.cpp tiling/matrix_writer.cpp tiling/stream.cpp
  tiling/vector_search.cpp tiling/vector_writer.cpp
  LINKS backend)
ridgebench_inner_loops(engine/execute.cpp engine/fold.cpp engine/storage.cpp
  OPTIONS -O3 -fno-math-errno -Wno-psabi)
if(RIDGEBENCH_SANITIZE)
  target_compile_options(ridgebench_emulation PRIVATE -O1)  # Its tests are the longest.
endif()
