add_layer(extract ON queue tables client LIBRARIES Boost::url spdlog::spdlog PACKAGES libxxhash)
