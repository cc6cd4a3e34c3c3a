// Posts every type of value with gSOAP: gsoap_post http://HOST:PORT/sap/bc/soap/rfc
#include <soapH.h>

#include <TYPESSoap.nsmap>
#include <array>
#include <iostream>

namespace {

using Record = rfc__TYPES_USCORERECORD;

/// A value for an optional field. It lives as long as the context.
template <class T>
T* held(soap* context, T value) {
  return new (soap_malloc(context, sizeof(T))) T(value);
}

std::string* text(soap* context, const char* value) {
  return &soap_new_std__string(context)->assign(value);
}

Record* record(soap* context, int id) {
  Record* const made = soap_new_rfc__TYPES_USCORERECORD(context);
  made->ID = id;
  return made;
}

Record* full(soap* context) {
  static std::array<unsigned char, 3> bytes{0, 1, 255};
  Record* const made = record(context, 1);
  made->CODE = text(context, "4711");
  made->LABEL = text(context, "日本語");
  made->CURRENCY = text(context, "EUR");
  made->UNIT = text(context, "KG");
  made->LANGUAGE = text(context, "D");
  made->NOTE = text(context, " <a> &amp; 😀\r\n");
  made->POSITION = text(context, "10");
  made->TINY = held(context, 255);
  made->SMALL = held(context, -32768);
  made->WHOLE = held(context, INT32_MAX);
  made->BIG = held<LONG64>(context, INT64_MAX);
  made->PRICE = text(context, "2.55");
  made->AMOUNT = text(context, "12345678901234567890123456789.01");
  made->WEIGHT = text(context, "-0.001");
  made->RATIO = held(context, 0.1 + 0.2);
  made->DAY = text(context, "2024-02-29");
  made->CLOCK = text(context, "08:26:00");
  made->LOCAL = text(context, "2024-02-29T08:26:00");
  made->INSTANT = text(context, "2024-02-29T07:26:00.123Z");
  made->FLAG = held(context, true);
  made->BYTES = soap_new_set_xsd__base64Binary(context, bytes.data(), bytes.size(), nullptr,
                                               nullptr, nullptr);
  return made;
}

void post(soap* context, const char* url, std::vector<Record*> records, const char* id) {
  rfc__TYPES_USCORERECORDS data;
  data.item = std::move(records);
  _rfc___USCORE_BIO_USCORE_QI6ATYPES_USCORERFC message;
  message.DATA = &data;
  message.MESSAGE_USCOREID = text(context, id);
  _rfc___USCORE_BIO_USCORE_QI6ATYPES_USCORERFC_x002eResponse receipt;
  // gSOAP forgets these after each call.
  context->userid = secure_getenv("DELTAGATE_USER");
  context->passwd = secure_getenv("DELTAGATE_PASSWORD");
  if (soap_call___rfc__Post(context, url, nullptr, &message, receipt) == SOAP_OK) {
    std::cout << receipt.records << ' ' << receipt.firstSeq << ' ' << receipt.lastSeq << ' '
              << std::boolalpha << receipt.duplicate << '\n';
  } else if (context->fault != nullptr && context->fault->detail != nullptr) {
    const auto* refusal =
        context->fault->detail->rfc___USCORE_BIO_USCORE_QI6ATYPES_USCORERFC_x002eException;
    std::cout << refusal->Name << ' ' << refusal->Text << '\n';
  } else {
    soap_stream_fault(context, std::cerr);
  }
}

}  // namespace

int main(int /*count*/, char** arguments) {
  soap context(SOAP_C_UTFSTRING | SOAP_XML_TREE);
  Record* const blank = record(&context, 2);
  blank->NOTE = text(&context, "");
  blank->WHOLE = held(&context, 0);
  blank->FLAG = held(&context, false);
  for (int i = 0; i < 2; ++i) {  // as after a timeout: the ID keeps them from being posted twice
    post(&context, arguments[1], {full(&context), blank, record(&context, 3)}, "delivery-1");
  }

  Record* const wrong = record(&context, 4);
  wrong->TINY = held(&context, 256);
  post(&context, arguments[1], {wrong}, "delivery-2");
  context.destroy();
}
