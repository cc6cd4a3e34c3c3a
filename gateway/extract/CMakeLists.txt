add_library(extract INTERFACE)
