add_layer(queue ON store spdlog::spdlog PACKAGES libxxhash liblz4)
