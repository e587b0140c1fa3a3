ridgebench_backend(ascend SOURCES davinci.cpp families.cpp LINKS emulation)
