cmake_minimum_required(VERSION 3.25)
project(layer_times LANGUAGES CXX)

find_package(ridgebench 0.1 REQUIRED)
add_executable(layer_times main.cpp)
target_link_libraries(layer_times PRIVATE ridgebench::ridgebench)
