# The peers of the benchmark: servers that stock gSOAP generates from a DataSource's own WSDL.
pkg_check_modules(peer_packages REQUIRED IMPORTED_TARGET gsoapssl++ libssl libcrypto)
pkg_check_modules(peer_stores REQUIRED IMPORTED_TARGET sqlite3 libpq)
pkg_check_modules(libxml2 REQUIRED IMPORTED_TARGET libxml-2.0)

add_executable(parse_only parse_only.cpp)
target_link_libraries(parse_only PRIVATE PkgConfig::libxml2 Threads::Threads)
target_compile_options(parse_only PRIVATE ${warnings})
add_custom_target(peers DEPENDS parse_only)

foreach(shape PLAIN WIDE ENTITIES)
  set(folder ${CMAKE_CURRENT_BINARY_DIR}/${shape})
  add_custom_command(
    OUTPUT ${folder}/soapC.cpp ${folder}/soapServer.cpp ${folder}/fields.h
    COMMAND DELTAGATE_BUILD=${PROJECT_BINARY_DIR}
            /usr/bin/python3 -m tests.bench.generate_peer ${shape} ${folder}
    WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}
    DEPENDS generate_peer.py shapes.py ${PROJECT_SOURCE_DIR}/datasource/wsdl.cpp)
  add_executable(peer_${shape} EXCLUDE_FROM_ALL peer.cpp ${folder}/soapC.cpp ${folder}/soapServer.cpp)
  add_dependencies(peer_${shape} deltagate)
  target_include_directories(peer_${shape} SYSTEM PRIVATE ${folder})
  target_link_libraries(peer_${shape} PRIVATE PkgConfig::peer_packages PkgConfig::peer_stores Threads::Threads)
  set_target_properties(peer_${shape} PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
  add_dependencies(peers peer_${shape})
endforeach()
set_source_files_properties(peer.cpp PROPERTIES COMPILE_OPTIONS "${warnings}")
# One of them is always built, for the compiler's warnings and the linter.
set_target_properties(peer_PLAIN PROPERTIES EXCLUDE_FROM_ALL OFF EXPORT_COMPILE_COMMANDS ON)

add_executable(fill_store fill_store.cpp)
target_link_libraries(fill_store PRIVATE queue)
add_dependencies(peers fill_store)
