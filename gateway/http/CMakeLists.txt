add_layer(http ON datasource spdlog::spdlog PACKAGES libssl libcrypto zlib LIBRARIES Boost::url)
