#define BOOST_TEST_MODULE deltagate
#include <boost/test/unit_test.hpp>
