ridgebench_backend(tpu SOURCES families.cpp first_generation.cpp on_chip.cpp tensor_cores.cpp
  LINKS emulation)
# The two designs give the same names to different units.
set_source_files_properties(first_generation.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
