ridgebench_backend(analytic SOURCES cpu_model.cpp families.cpp gpu_libraries.cpp gpu_model.cpp
                   lowering.cpp model.cpp tensor_core.cpp)
