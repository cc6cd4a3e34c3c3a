add_layer(monitor ON access extract)
