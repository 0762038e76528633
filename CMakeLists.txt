# The C and C++ interface, built by cargo. See docs/c.md.
cmake_minimum_required(VERSION 3.20)
file(STRINGS Cargo.toml version REGEX "^version = " LIMIT_COUNT 1)
string(REGEX MATCH "[0-9.]+" version "${version}")
project(hitchless VERSION ${version} LANGUAGES C)
include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

find_program(CARGO cargo HINTS "$ENV{HOME}/.cargo/bin" REQUIRED)
set(HITCHLESS_PROFILE "" CACHE STRING "The cargo profile: c-release, c-small, release or dev. Empty, the features decide")
set(HITCHLESS_TARGET_DIR "${PROJECT_BINARY_DIR}/cargo" CACHE PATH "Where cargo builds")
set(HITCHLESS_FEATURES default CACHE STRING "A list of the cargo features of hitchless-c")
set(HITCHLESS_TARGET "" CACHE STRING "Rust's name for the target, when it is not this machine")

set(crate "${PROJECT_SOURCE_DIR}/crates/hitchless-c")
set(hitchless_FEATURES "${HITCHLESS_FEATURES}" CACHE INTERNAL "")
list(JOIN HITCHLESS_FEATURES , features)
set(profile "${HITCHLESS_PROFILE}")
if(NOT profile AND features MATCHES pack AND NOT features MATCHES default|formats)
    set(profile c-small)
elseif(NOT profile)
    set(profile c-release)
endif()
set(options --profile ${profile} --no-default-features "--features=${features}")

set(target "${HITCHLESS_TARGET}")
if(NOT target AND MINGW AND CMAKE_SIZEOF_VOID_P EQUAL 8 AND CMAKE_C_COMPILER_ID STREQUAL GNU)
    set(target x86_64-pc-windows-gnu)
elseif(NOT target AND CMAKE_CROSSCOMPILING)
    message(FATAL_ERROR "Set HITCHLESS_TARGET to Rust's name for the target, such as aarch64-unknown-linux-gnu.")
endif()
set(environment "")
if(target)
    list(APPEND options --target ${target})
endif()
if(CMAKE_CROSSCOMPILING)
    # Cargo links with the game's toolchain, which also compiles the C in our dependencies.
    string(REPLACE - _ lower "${target}")
    string(TOUPPER "${lower}" upper)
    set(environment "CARGO_TARGET_${upper}_LINKER=${CMAKE_C_COMPILER}" "CC_${lower}=${CMAKE_C_COMPILER}" "AR_${lower}=${CMAKE_AR}")
endif()
if(MINGW)
    # The winapi crate would otherwise name import libraries of its own, which are not installed with ours.
    list(APPEND environment WINAPI_NO_BUNDLED_LIBRARIES=1)
endif()

# On these systems a shared library cannot leave Lua's functions for the program to bring.
set(hitchless_has_shared ON)
if((WIN32 OR APPLE) AND features MATCHES lua)
    set(hitchless_has_shared OFF)
    list(APPEND options --crate-type staticlib)
endif()

string(REGEX REPLACE "^dev$" "debug" folder "${profile}")
cmake_path(APPEND HITCHLESS_TARGET_DIR "${target}" "${folder}" OUTPUT_VARIABLE hitchless_library_dir)
set(hitchless_binary_dir "${hitchless_library_dir}")
set(hitchless_include_dir "${crate}/include")
# Rustc writes there which system libraries the static one needs, so the linker reads them from that file.
set(system_libraries_file "${hitchless_library_dir}/hitchless-system-libraries.txt")
set(hitchless_system_libraries "")
include("${crate}/cmake/hitchless-targets.cmake")
if(MSVC)
    target_link_options(hitchless::hitchless INTERFACE "@${system_libraries_file}")
else()
    target_link_libraries(hitchless::hitchless INTERFACE "-Wl,@\"${system_libraries_file}\"")
endif()

add_custom_target(hitchless_cargo ALL
    COMMAND "${CMAKE_COMMAND}" -E env ${environment}
        "${CARGO}" rustc --locked -p hitchless-c --lib --target-dir "${HITCHLESS_TARGET_DIR}" ${options}
        -- "--print=native-static-libs=${system_libraries_file}"
    WORKING_DIRECTORY "${PROJECT_SOURCE_DIR}"
    BYPRODUCTS "${hitchless_static}" ${hitchless_shared} ${hitchless_import_library}
    USES_TERMINAL VERBATIM)
add_dependencies(hitchless::hitchless hitchless_cargo)
if(hitchless_has_shared)
    add_dependencies(hitchless::shared hitchless_cargo)
endif()

set(package "${CMAKE_INSTALL_LIBDIR}/cmake/hitchless")
file(RELATIVE_PATH include_from_lib "${CMAKE_INSTALL_FULL_LIBDIR}" "${CMAKE_INSTALL_FULL_INCLUDEDIR}")
file(RELATIVE_PATH bin_from_lib "${CMAKE_INSTALL_FULL_LIBDIR}" "${CMAKE_INSTALL_FULL_BINDIR}")
configure_file("${crate}/cmake/hitchless-config.cmake.in" hitchless-config.cmake @ONLY)
write_basic_package_version_file(hitchless-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(DIRECTORY "${crate}/include/" TYPE INCLUDE)
if(WIN32)
    install(FILES "${hitchless_static}" ${hitchless_import_library} TYPE LIB)
    install(FILES ${hitchless_shared} TYPE BIN)
else()
    install(FILES "${hitchless_static}" ${hitchless_shared} TYPE LIB)
endif()
install(CODE "
    set(PROJECT_VERSION ${PROJECT_VERSION})
    set(include_from_lib [[${include_from_lib}]])
    file(STRINGS [[${system_libraries_file}]] system_libraries)
    configure_file([[${crate}/cmake/hitchless.pc.in]] [[${PROJECT_BINARY_DIR}/hitchless.pc]] @ONLY)")
install(FILES "${PROJECT_BINARY_DIR}/hitchless.pc" DESTINATION "${CMAKE_INSTALL_LIBDIR}/pkgconfig")
install(FILES "${PROJECT_BINARY_DIR}/hitchless-config.cmake" "${PROJECT_BINARY_DIR}/hitchless-config-version.cmake"
    "${crate}/cmake/hitchless-targets.cmake" "${system_libraries_file}" DESTINATION "${package}")
