add_layer(access ON queue http PACKAGES libcrypto)
