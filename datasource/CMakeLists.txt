find_package(tomlplusplus REQUIRED)

add_layer(datasource
  ON fmt::fmt Boost::json Threads::Threads
  PACKAGES libcrypto libxml-2.0 pugixml
  LIBRARIES tomlplusplus::tomlplusplus csv)
