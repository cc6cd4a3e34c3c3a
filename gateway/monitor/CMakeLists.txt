add_layer(monitor ON api PACKAGES prometheus-cpp-core)

find_file(CHART_JS chart.min.js PATHS /usr/share/javascript/chart.js REQUIRED)
file(GLOB page CONFIGURE_DEPENDS page/*.html page/*.css page/*.js page/*.svg)
embed(monitor ${page} ${CHART_JS})
