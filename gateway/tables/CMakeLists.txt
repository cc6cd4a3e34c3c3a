add_library(tables INTERFACE)
