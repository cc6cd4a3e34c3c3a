add_layer(api ON access extract)
