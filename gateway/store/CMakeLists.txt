add_layer(store ON datasource PACKAGES sqlite3)
