add_layer(tables ON store PACKAGES sqlite3 libpq odbc)
