cmake_minimum_required(VERSION 3.20)
project(hitchless_examples C CXX)

if(HITCHLESS_CHECKOUT)
    add_subdirectory("${HITCHLESS_CHECKOUT}" hitchless)
else()
    find_package(hitchless REQUIRED)
endif()

add_executable(minimal minimal.c)
target_link_libraries(minimal hitchless::shared)

add_executable(opengl opengl/main.cpp)
target_compile_features(opengl PRIVATE cxx_std_17)
target_link_libraries(opengl hitchless::hitchless EGL GLESv2)
