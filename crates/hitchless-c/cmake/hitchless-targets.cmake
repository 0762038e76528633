# Defines hitchless::hitchless (static) and, if hitchless_has_shared, hitchless::shared. It takes
# hitchless_library_dir, hitchless_binary_dir, hitchless_include_dir and hitchless_system_libraries.
set(hitchless_static "${hitchless_library_dir}/${CMAKE_STATIC_LIBRARY_PREFIX}hitchless_c${CMAKE_STATIC_LIBRARY_SUFFIX}")
set(hitchless_shared "")
set(hitchless_import_library "")
if(hitchless_has_shared AND WIN32)
    set(hitchless_shared "${hitchless_binary_dir}/hitchless_c.dll")
    set(hitchless_import_library
        "${hitchless_library_dir}/${CMAKE_STATIC_LIBRARY_PREFIX}hitchless_c.dll${CMAKE_STATIC_LIBRARY_SUFFIX}")
elseif(hitchless_has_shared)
    set(hitchless_shared "${hitchless_library_dir}/${CMAKE_SHARED_LIBRARY_PREFIX}hitchless_c${CMAKE_SHARED_LIBRARY_SUFFIX}")
endif()
if(TARGET hitchless::hitchless)
    return()
endif()
add_library(hitchless::hitchless STATIC IMPORTED GLOBAL)
set_target_properties(hitchless::hitchless PROPERTIES IMPORTED_LOCATION "${hitchless_static}"
    INTERFACE_INCLUDE_DIRECTORIES "${hitchless_include_dir}" INTERFACE_LINK_LIBRARIES "${hitchless_system_libraries}")
if(hitchless_has_shared)
    add_library(hitchless::shared SHARED IMPORTED GLOBAL)
    set_target_properties(hitchless::shared PROPERTIES IMPORTED_LOCATION "${hitchless_shared}"
        IMPORTED_IMPLIB "${hitchless_import_library}" INTERFACE_INCLUDE_DIRECTORIES "${hitchless_include_dir}")
endif()
