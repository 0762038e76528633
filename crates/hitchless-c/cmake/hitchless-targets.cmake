# Defines hitchless::hitchless (static) and hitchless::shared from hitchless_library_dir and hitchless_include_dir.
set(hitchless_static "${hitchless_library_dir}/${CMAKE_STATIC_LIBRARY_PREFIX}hitchless_c${CMAKE_STATIC_LIBRARY_SUFFIX}")
set(hitchless_shared "${hitchless_library_dir}/${CMAKE_SHARED_LIBRARY_PREFIX}hitchless_c${CMAKE_SHARED_LIBRARY_SUFFIX}")
if(TARGET hitchless::hitchless)
    return()
endif()
add_library(hitchless::hitchless STATIC IMPORTED GLOBAL)
add_library(hitchless::shared SHARED IMPORTED GLOBAL)
set_target_properties(hitchless::hitchless PROPERTIES IMPORTED_LOCATION "${hitchless_static}"
    INTERFACE_INCLUDE_DIRECTORIES "${hitchless_include_dir}" INTERFACE_LINK_LIBRARIES "pthread;m;${CMAKE_DL_LIBS}")
set_target_properties(hitchless::shared PROPERTIES IMPORTED_LOCATION "${hitchless_shared}"
    INTERFACE_INCLUDE_DIRECTORIES "${hitchless_include_dir}")
