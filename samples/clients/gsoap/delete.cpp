// SAP's names, a deletion and SOAP 1.2 with gSOAP: gsoap_delete http://HOST:PORT/sap/bc/soap/rfc
#include <soapH.h>

#include <ABC_USCOREMATERIALSSoap.nsmap>
#include <iostream>

int main(int /*count*/, char** arguments) {
  soap context(SOAP_C_UTFSTRING | SOAP_XML_TREE);
  context.userid = secure_getenv("DELTAGATE_USER");
  context.passwd = secure_getenv("DELTAGATE_PASSWORD");

  std::string foo = "foo";
  std::string weight = "1.5";
  std::string day = "2024-02-29";
  rfc__ABC_USCOREMATERIALS_USCORERECORD changed;
  changed._USCORE_x002d_30MATERIAL = "M1";
  changed._USCORE_BIC_USCORE_ZFOO = &foo;
  changed.NET_USCOREWEIGHT = &weight;
  changed._USCORE_x002d_30CREATEDON = &day;

  std::string deletion = "D";
  rfc__ABC_USCOREMATERIALS_USCORERECORD deleted;
  deleted._USCORE_x002d_30MATERIAL = "M2";
  deleted.RECORDMODE = &deletion;

  rfc__ABC_USCOREMATERIALS_USCORERECORDS data;
  data.item = {&changed, &deleted};
  _rfc___USCORE_BIO_USCORE_QI6A_USCORE_ABC_USCORE_MATERIALS_USCORERFC message;
  message.DATA = &data;
  _rfc___USCORE_BIO_USCORE_QI6A_USCORE_ABC_USCORE_MATERIALS_USCORERFC_x002eResponse receipt;
  const int status = soap_call___rfc__Post(&context, arguments[1], nullptr, &message, receipt);
  if (status == SOAP_OK) {
    std::cout << receipt.records << '\n';
  } else {
    soap_stream_fault(&context, std::cerr);
  }
  context.destroy();
  return status == SOAP_OK ? 0 : 1;
}
