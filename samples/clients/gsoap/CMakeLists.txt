# Builds gsoap_NAME from NAME.cpp and a DataSource's WSDL, for SOAP 1.VERSION.
function(add_client name version datasource definition)
  set(out ${CMAKE_CURRENT_BINARY_DIR}/${name})
  set(typemap ${CMAKE_CURRENT_SOURCE_DIR}/typemap.dat)
  file(MAKE_DIRECTORY ${out})
  add_custom_command(
    OUTPUT ${out}/service.wsdl
    WORKING_DIRECTORY ${out}
    COMMAND ${CMAKE_COMMAND} -E rm -f store.db store.db-wal store.db-shm
    COMMAND deltagate --store store.db activate ${definition} >activate.log 2>&1
    COMMAND deltagate --store store.db wsdl ${datasource} >printed.wsdl
    COMMAND ${CMAKE_COMMAND} -E copy_if_different printed.wsdl service.wsdl
    DEPENDS deltagate ${definition})
  add_custom_command(
    OUTPUT ${out}/soapC.cpp ${out}/soapClient.cpp ${out}/soapH.h
    WORKING_DIRECTORY ${out}
    COMMAND ${WSDL2H} -c++11 -t ${typemap} -o service.h service.wsdl 2>wsdl2h.log
    COMMAND ${SOAPCPP2} -${version} -C -L -x -c++11 -I/usr/share/gsoap/import service.h
            2>soapcpp2.log
    DEPENDS ${out}/service.wsdl ${typemap})
  add_executable(gsoap_${name} ${name}.cpp ${out}/soapC.cpp ${out}/soapClient.cpp)
  target_include_directories(gsoap_${name} SYSTEM PRIVATE ${out})
  target_compile_options(gsoap_${name} PRIVATE -O0)
  target_link_libraries(gsoap_${name} PRIVATE PkgConfig::gsoap)
  set_source_files_properties(${name}.cpp PROPERTIES COMPILE_OPTIONS "-Wall;-Wextra;-Werror")
endfunction()

add_client(post 1 TYPES ${PROJECT_SOURCE_DIR}/samples/types.toml)
add_client(delete 2 /ABC/MATERIALS ${PROJECT_SOURCE_DIR}/samples/clients/materials.toml)
