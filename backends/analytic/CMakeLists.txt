ridgebench_backend(analytic SOURCES cpu_model.cpp families.cpp gpu_attention.cpp gpu_experts.cpp
                   gpu_gemm.cpp gpu_libraries.cpp gpu_model.cpp lowering.cpp model.cpp tensor_core.cpp)
