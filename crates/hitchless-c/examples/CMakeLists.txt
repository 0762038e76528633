cmake_minimum_required(VERSION 3.20)
project(hitchless_examples C CXX)

if(HITCHLESS_CHECKOUT)
    add_subdirectory("${HITCHLESS_CHECKOUT}" hitchless)
else()
    find_package(hitchless REQUIRED)
endif()

# A library that is built for a Lua calls the one that the program links.
add_library(own_lua INTERFACE)
if(hitchless_FEATURES MATCHES lua54|luajit)
    string(REPLACE lua54 lua5.4 lua "${CMAKE_MATCH_0}")
    find_package(PkgConfig REQUIRED)
    pkg_check_modules(lua REQUIRED IMPORTED_TARGET GLOBAL ${lua})
    target_link_libraries(own_lua INTERFACE PkgConfig::lua)
    target_compile_definitions(own_lua INTERFACE WITH_LUA)
endif()

add_executable(minimal minimal.c)
target_link_libraries(minimal hitchless::shared own_lua)

if(CMAKE_SYSTEM_NAME STREQUAL Linux)
    add_executable(opengl opengl/main.cpp)
    target_compile_features(opengl PRIVATE cxx_std_17)
    target_link_libraries(opengl hitchless::hitchless own_lua EGL GLESv2)
endif()
