ridgebench_room(roofline SOURCES cache.cpp device.cpp roofs.cpp totals.cpp verdicts.cpp LINKS models)
