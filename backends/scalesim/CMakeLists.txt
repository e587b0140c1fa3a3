ridgebench_backend(scalesim SOURCES array.cpp backend.cpp devices.cpp products.cpp values.cpp)
ridgebench_inner_loops(array.cpp OPTIONS -O3)
