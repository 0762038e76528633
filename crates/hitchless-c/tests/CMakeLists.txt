# The tests and the examples, against an installed prefix, under AddressSanitizer. scripts/test-c runs them.
cmake_minimum_required(VERSION 3.20)
project(hitchless_tests C CXX)
set(CMAKE_C_STANDARD 99)
set(CMAKE_CXX_STANDARD 17)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
# So that the headers' own warnings show.
set(CMAKE_NO_SYSTEM_FROM_IMPORTED ON)
add_compile_options(-g -Wall -Wextra -Wpedantic -Werror -fsanitize=address,undefined -fno-sanitize-recover=all)
add_link_options(-fsanitize=address,undefined)
find_package(hitchless 0.1 REQUIRED)
find_package(doctest REQUIRED)
add_subdirectory(../examples examples)
enable_testing()

add_executable(misuse misuse.c)
target_link_libraries(misuse hitchless::hitchless)
add_test(misuse misuse)

add_executable(behaviour assets.cpp destroy.cpp threads.cpp scenes.cpp streaming.cpp)
target_link_libraries(behaviour hitchless::shared doctest::doctest)
target_compile_definitions(behaviour PRIVATE "STORED=\"${PROJECT_SOURCE_DIR}/../../hitchless/tests/stored\"")
add_test(behaviour behaviour)

if(EXISTS "$ENV{HITCHLESS_CORPUS}/heavy")
    add_test(NAME minimal COMMAND minimal "$ENV{HITCHLESS_CORPUS}" heavy/Avocado/Avocado.gltf)
    add_test(NAME opengl COMMAND opengl --check . "$ENV{HITCHLESS_CORPUS}" heavy/FlightHelmet/FlightHelmet.gltf)
    set_tests_properties(opengl PROPERTIES PASS_REGULAR_EXPRESSION "\"equal_textures\": 5}" FAIL_REGULAR_EXPRESSION Sanitizer
        ENVIRONMENT "LSAN_OPTIONS=print_suppressions=0:suppressions=${PROJECT_SOURCE_DIR}/mesa.supp")
endif()
