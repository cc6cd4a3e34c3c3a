include(GNUInstallDirs)

install(TARGETS deltagate)
install(FILES ${PROJECT_SOURCE_DIR}/README.md ${PROJECT_SOURCE_DIR}/CHANGELOG.md TYPE DOC)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/docs ${PROJECT_SOURCE_DIR}/samples
  TYPE DOC USE_SOURCE_PERMISSIONS
  PATTERN node_modules EXCLUDE
  PATTERN __pycache__ EXCLUDE)

# Only the Debian package sets up a service.
install(FILES deltagate.service DESTINATION /lib/systemd/system COMPONENT service EXCLUDE_FROM_ALL)
install(FILES deltagate.toml DESTINATION /etc/deltagate COMPONENT service EXCLUDE_FROM_ALL)

set(CPACK_GENERATOR DEB)
set(CPACK_DEB_COMPONENT_INSTALL ON)
set(CPACK_COMPONENTS_GROUPING ALL_COMPONENTS_IN_ONE)
set(CPACK_COMPONENTS_ALL Unspecified service)
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_CONTACT "The deltagate maintainers")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "SOAP/XML delta ingestion gateway")
set(CPACK_DEBIAN_PACKAGE_DESCRIPTION
  "Checks records, posts them into durable delta queues, and delivers them exactly once.")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION database)
set(CPACK_DEBIAN_PACKAGE_DEPENDS adduser)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)
foreach(file conffiles postinst prerm)
  list(APPEND CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA ${CMAKE_CURRENT_SOURCE_DIR}/${file})
endforeach()
include(CPack)
