add_layer(soap ON access LIBRARIES bindings)
