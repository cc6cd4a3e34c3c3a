#pragma once

#include <string>
#include <string_view>

#include "datasource/datasource.hpp"

namespace deltagate {

inline constexpr std::string_view rfcNamespace = "urn:sap-com:document:sap:rfc:functions";
inline constexpr std::string_view rfcPath = "/sap/bc/soap/rfc";
/// The action of our own WSDL, which gets its receipt as elements.
inline constexpr std::string_view postAction = "urn:deltagate:Post";
inline constexpr std::string_view soap11Namespace = "http://schemas.xmlsoap.org/soap/envelope/";
inline constexpr std::string_view soap12Namespace = "http://www.w3.org/2003/05/soap-envelope";

/// One self-contained WSDL 1.1 document, with ports for SOAP 1.1 and 1.2 on the gateway at
/// `baseUrl`.
std::string writeWsdl(const DataSource& source, std::string_view baseUrl);

/// A request with one record that the DataSource accepts.
std::string writeSampleRequest(const DataSource& source);

}  // namespace deltagate
