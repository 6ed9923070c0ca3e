cmake_minimum_required(VERSION 3.16)
project(consumer CXX)

find_package(plica 0.1 REQUIRED)

set_source_files_properties(consumer.c PROPERTIES LANGUAGE CXX)
add_executable(consumer consumer.c)
target_compile_features(consumer PRIVATE cxx_std_17)
target_link_libraries(consumer PRIVATE plica::plica)
