add_layer(cli ON client extract soap api monitor)

add_executable(deltagate main.cpp)
target_link_libraries(deltagate PRIVATE cli)
target_compile_definitions(deltagate PRIVATE DELTAGATE_VERSION="${PROJECT_VERSION}")
