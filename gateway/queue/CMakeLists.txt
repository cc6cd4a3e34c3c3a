add_layer(queue ON store PACKAGES libxxhash libzstd)
