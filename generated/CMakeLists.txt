# Turns wsdl/ into gSOAP bindings. They are under the GPL and tied to the version of gSOAP's
# runtime, so they are made at build time and never committed.
find_program(WSDL2H wsdl2h REQUIRED)
find_program(SOAPCPP2 soapcpp2 REQUIRED)
pkg_check_modules(gsoap REQUIRED IMPORTED_TARGET GLOBAL gsoap++)

file(GLOB contracts CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/wsdl/*.wsdl)
set(typemap ${CMAKE_CURRENT_SOURCE_DIR}/typemap.dat)
add_custom_command(
  OUTPUT soapC.cpp soapServer.cpp soapH.h soapStub.h contracts.nsmap
  # -k: our own headers need not be understood. -x: no wildcards. -P: no common base class.
  COMMAND ${WSDL2H} -k -x -P -c++11 -t ${typemap} -o contracts.h ${contracts} 2>wsdl2h.log
  # -S: the server's side only. -L -x -w: no library, samples or WSDL.
  COMMAND ${SOAPCPP2} -S -L -x -w -c++11 -I/usr/share/gsoap/import contracts.h 2>soapcpp2.log
  COMMAND ${CMAKE_COMMAND} -E copy RfcSoap.nsmap contracts.nsmap
  DEPENDS ${contracts} ${typemap})

# The subscribers' contract is also served as it is.
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/wsdl/queue.wsdl)
file(READ ${PROJECT_SOURCE_DIR}/wsdl/queue.wsdl queue_wsdl)
configure_file(queue_wsdl.hpp.in queue_wsdl.hpp @ONLY)

add_library(bindings STATIC soapC.cpp soapServer.cpp)
target_include_directories(bindings SYSTEM PUBLIC ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(bindings PUBLIC PkgConfig::gsoap)
