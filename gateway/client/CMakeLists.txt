add_layer(client ON datasource PACKAGES libcurl)
