ridgebench_test(compiler SOURCES fusion_test.cpp plan_test.cpp LINKS runtimes)
