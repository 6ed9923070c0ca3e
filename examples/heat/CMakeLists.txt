cmake_minimum_required(VERSION 3.16)
project(plate C)

find_package(plica 0.1 REQUIRED)

add_executable(plate plate.c)
plica_add_program(plate heat.plica OPTIONS --sample "diffuse(f64[201, 201], 500)")
target_link_libraries(plate PRIVATE plica::runtime)
