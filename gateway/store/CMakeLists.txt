add_layer(store ON datasource PACKAGES libpq libxxhash sqlite3)
