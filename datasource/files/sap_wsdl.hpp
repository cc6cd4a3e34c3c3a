#pragma once

#include "datasource/datasource.hpp"

namespace deltagate {

/// The DataSource behind a WSDL that SAP generated for a function module with a table of flat
/// records. A WSDL shows no key and no update mode, and a name only if the function module is that
/// of an XML DataSource. Throws MALFORMED_MESSAGE.
DataSource readSapWsdl(std::string_view wsdl);

}  // namespace deltagate
