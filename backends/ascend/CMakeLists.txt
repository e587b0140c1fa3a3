ridgebench_backend(ascend SOURCES davinci.cpp devices.cpp LINKS emulation)
