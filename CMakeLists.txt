# The C and C++ interface, built by cargo. See docs/c.md.
cmake_minimum_required(VERSION 3.20)
file(STRINGS Cargo.toml version REGEX "^version = " LIMIT_COUNT 1)
string(REGEX MATCH "[0-9.]+" version "${version}")
project(hitchless VERSION ${version} LANGUAGES C)
include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

find_program(CARGO cargo HINTS "$ENV{HOME}/.cargo/bin" REQUIRED)
set(HITCHLESS_PROFILE release CACHE STRING "The cargo profile: release or dev")
set(HITCHLESS_TARGET_DIR "${PROJECT_BINARY_DIR}/cargo" CACHE PATH "Where cargo builds")

set(crate "${PROJECT_SOURCE_DIR}/crates/hitchless-c")
string(REGEX REPLACE "^dev$" "debug" folder "${HITCHLESS_PROFILE}")
set(hitchless_library_dir "${HITCHLESS_TARGET_DIR}/${folder}")
set(hitchless_include_dir "${crate}/include")
include("${crate}/cmake/hitchless-targets.cmake")

add_custom_target(hitchless_cargo ALL
    COMMAND "${CARGO}" build --locked -p hitchless-c --profile ${HITCHLESS_PROFILE} --target-dir "${HITCHLESS_TARGET_DIR}"
    WORKING_DIRECTORY "${PROJECT_SOURCE_DIR}"
    BYPRODUCTS "${hitchless_static}" "${hitchless_shared}"
    USES_TERMINAL VERBATIM)
add_dependencies(hitchless::hitchless hitchless_cargo)
add_dependencies(hitchless::shared hitchless_cargo)

set(package "${CMAKE_INSTALL_LIBDIR}/cmake/hitchless")
file(RELATIVE_PATH include_from_lib "${CMAKE_INSTALL_FULL_LIBDIR}" "${CMAKE_INSTALL_FULL_INCLUDEDIR}")
configure_file("${crate}/cmake/hitchless-config.cmake.in" hitchless-config.cmake @ONLY)
configure_file("${crate}/cmake/hitchless.pc.in" hitchless.pc @ONLY)
write_basic_package_version_file(hitchless-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(DIRECTORY "${crate}/include/" TYPE INCLUDE)
install(FILES "${hitchless_static}" "${hitchless_shared}" TYPE LIB)
install(FILES "${PROJECT_BINARY_DIR}/hitchless.pc" DESTINATION "${CMAKE_INSTALL_LIBDIR}/pkgconfig")
install(FILES "${PROJECT_BINARY_DIR}/hitchless-config.cmake" "${PROJECT_BINARY_DIR}/hitchless-config-version.cmake"
    "${crate}/cmake/hitchless-targets.cmake" DESTINATION "${package}")
