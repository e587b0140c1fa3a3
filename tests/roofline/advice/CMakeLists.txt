ridgebench_test(advice SOURCES advice_test.cpp assignment_test.cpp LINKS roofline)
