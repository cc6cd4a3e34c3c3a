<?xml version="1.0" encoding="UTF-8"?>
<!-- ABR: two new invoice lines. -->
<soap:Envelope xmlns:soap="http://schemas.xmlsoap.org/soap/envelope/">
  <soap:Body>
    <rfc:_-BIO_-QI6ASALES_RFC xmlns:rfc="urn:sap-com:document:sap:rfc:functions">
      <DATASOURCE>6ASALES</DATASOURCE>
      <DATA>
        <item>
          <INVOICE>900001</INVOICE><LINE>10</LINE><MATERIAL>4711</MATERIAL>
          <BILLED_ON>2024-02-29</BILLED_ON><QUANTITY>6</QUANTITY><PRICE>2.55</PRICE>
          <AMOUNT>15.30</AMOUNT><RECORDMODE>N</RECORDMODE>
        </item>
        <item>
          <INVOICE>900001</INVOICE><LINE>20</LINE><MATERIAL>47A1</MATERIAL>
          <BILLED_ON>20240229</BILLED_ON><QUANTITY>2</QUANTITY><PRICE>9.95</PRICE>
          <AMOUNT>19.90</AMOUNT><RECORDMODE>N</RECORDMODE>
        </item>
      </DATA>
      <MESSAGE_ID>sales-1</MESSAGE_ID>
    </rfc:_-BIO_-QI6ASALES_RFC>
  </soap:Body>
</soap:Envelope>
