cmake_minimum_required(VERSION 3.25)
project(deltagate VERSION 0.1.0 LANGUAGES CXX)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")

find_package(Boost 1.81 REQUIRED COMPONENTS json url)
find_package(fmt REQUIRED)
find_package(PkgConfig REQUIRED)
find_package(spdlog REQUIRED)
find_package(Threads REQUIRED)

# GCC 12 sees overlaps in std::string that are not there (its bug 105329).
set(warnings -Wall -Wextra -Werror -Wshadow -Wconversion -Wno-missing-field-initializers
    $<$<CXX_COMPILER_ID:GNU>:-Wno-restrict -Wno-shadow -Wshadow=local>)

# add_layer(NAME [ON layer...] [PACKAGES pkg-config name...] [LIBRARIES target...])
# Makes a library of every source file in the current folder and below. It may include the headers
# of the layers that it stands on, and of no others. Its files are compiled and linted eight at a
# time, since the libraries' headers cost more than they do, so private names must differ.
function(add_layer name)
  cmake_parse_arguments(PARSE_ARGV 1 layer "" "" "ON;PACKAGES;LIBRARIES")
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
  list(FILTER sources EXCLUDE REGEX "/main\\.cpp$")
  add_library(${name} STATIC ${sources})
  set_target_properties(${name} PROPERTIES UNITY_BUILD ON)
  target_include_directories(${name} PUBLIC ${PROJECT_SOURCE_DIR})
  target_compile_options(${name} PUBLIC ${warnings})
  target_link_libraries(${name} PUBLIC ${layer_ON} PRIVATE ${layer_LIBRARIES})
  if(layer_PACKAGES)
    pkg_check_modules(${name}_packages REQUIRED IMPORTED_TARGET GLOBAL ${layer_PACKAGES})
    target_link_libraries(${name} PRIVATE PkgConfig::${name}_packages)
  endif()

  set(below ${name})
  foreach(layer IN LISTS layer_ON)
    list(APPEND below $CACHE{${layer}_stands_on})
  endforeach()
  set(${name}_stands_on "${below}" CACHE INTERNAL "")
  list(JOIN below "," allowed)
  add_custom_command(TARGET ${name} PRE_LINK
    COMMAND ${CMAKE_COMMAND} -DFOLDER=${CMAKE_CURRENT_SOURCE_DIR} -DALLOWED=${allowed}
            -P ${PROJECT_SOURCE_DIR}/cmake/check_includes.cmake)
endfunction()

add_subdirectory(datasource)
add_subdirectory(gateway/store)
add_subdirectory(gateway/queue)
add_subdirectory(gateway/client)
add_subdirectory(gateway/tables)
add_subdirectory(gateway/extract)
add_subdirectory(gateway/http)
add_subdirectory(gateway/access)
add_subdirectory(generated)
add_subdirectory(gateway/soap)
add_subdirectory(gateway/api)
add_subdirectory(gateway/monitor)
add_subdirectory(gateway/cli)
add_subdirectory(packaging)

option(DELTAGATE_TESTS "Build the tests" OFF)
if(DELTAGATE_TESTS)
  add_subdirectory(tests)
  add_subdirectory(samples/clients/gsoap)
endif()
