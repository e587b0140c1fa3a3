ridgebench_test(models SOURCES layers_test.cpp reference_test.cpp LINKS models)
