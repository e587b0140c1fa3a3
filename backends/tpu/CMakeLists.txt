ridgebench_backend(tpu SOURCES devices.cpp first_generation.cpp LINKS emulation)
