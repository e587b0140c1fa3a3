ridgebench_backend(analytic SOURCES devices.cpp gpu_model.cpp)
