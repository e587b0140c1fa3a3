find_package(benchmark 1.7 QUIET)
if(NOT benchmark_FOUND)
  message(FATAL_ERROR "Google Benchmark 1.7 or later is missing. "
                      "On Debian or Ubuntu: sudo apt-get install libbenchmark-dev")
endif()

ridgebench_room(benches SOURCES ceilings.cpp check.cpp energy.cpp runner.cpp timing.cpp verify.cpp
                LINKS backend)
target_link_libraries(ridgebench_benches PUBLIC benchmark::benchmark)
ridgebench_carry(benchmark::benchmark)

add_executable(ridgebench-bench main.cpp)
target_link_libraries(ridgebench-bench PRIVATE ridgebench::benches ridgebench::registry)
ridgebench_install(ridgebench-bench)
