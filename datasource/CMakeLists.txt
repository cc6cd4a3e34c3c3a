find_package(tomlplusplus REQUIRED)

add_layer(datasource
  ON fmt::fmt Boost::json Threads::Threads
  PACKAGES libcrypto libxml-2.0 pugixml
  LIBRARIES tomlplusplus::tomlplusplus csv)

# These run for every value, and are optimised as one.
if(CMAKE_BUILD_TYPE STREQUAL Release AND CMAKE_CXX_COMPILER_ID STREQUAL GNU)
  set_source_files_properties(batch.cpp checker.cpp moment.cpp number.cpp value.cpp xml_records.cpp
    PROPERTIES COMPILE_OPTIONS "-O3;-flto")
  target_link_options(datasource INTERFACE -flto=auto)
endif()
