ridgebench_backend(scalesim SOURCES array.cpp backend.cpp families.cpp products.cpp values.cpp)
ridgebench_inner_loops(array.cpp OPTIONS -O3)
