file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
ridgebench_room(roofline SOURCES ${sources} LINKS compiler)
