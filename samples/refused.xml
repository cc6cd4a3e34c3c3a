<?xml version="1.0" encoding="UTF-8"?>
<!-- The first record is fine, the others are not, and so none of them is posted. -->
<soap:Envelope xmlns:soap="http://schemas.xmlsoap.org/soap/envelope/">
  <soap:Body>
    <rfc:_-BIO_-QI6ASALES_RFC xmlns:rfc="urn:sap-com:document:sap:rfc:functions">
      <DATA>
        <item><INVOICE>900002</INVOICE><LINE>10</LINE><AMOUNT>1.00</AMOUNT></item>
        <item><INVOICE>900002</INVOICE><LINE>20</LINE><AMOUNT>15.305</AMOUNT></item>
        <item><INVOICE>900002</INVOICE><LINE>30</LINE><AMUONT>2.00</AMUONT></item>
      </DATA>
      <MESSAGE_ID>sales-3</MESSAGE_ID>
    </rfc:_-BIO_-QI6ASALES_RFC>
  </soap:Body>
</soap:Envelope>
