find_package(Boost 1.81 REQUIRED COMPONENTS unit_test_framework)
find_package(rapidcheck REQUIRED)

file(GLOB unit_sources CONFIGURE_DEPENDS unit/*.cpp)
add_executable(unit_tests ${unit_sources})
target_link_libraries(unit_tests PRIVATE queue Boost::unit_test_framework rapidcheck)
set_target_properties(unit_tests PROPERTIES UNITY_BUILD ON)
set_source_files_properties(unit/main.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
# Test code is quicker to run unoptimised than to optimise. In a unity build, GCC takes the tests'
# files for headers, whose fixtures should not be private.
target_compile_options(unit_tests PRIVATE -O0 -Wno-subobject-linkage)

add_subdirectory(bench)
add_subdirectory(fuzz)
