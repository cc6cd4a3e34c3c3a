add_library(client INTERFACE)
