ridgebench_test(roofline SOURCES roofline_test.cpp LINKS roofline)
