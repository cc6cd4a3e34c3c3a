<?xml version="1.0" encoding="UTF-8"?>
<!-- ABR in SOAP 1.2: line 10 changes (a before and an after image), and line 20 is reversed. -->
<soap:Envelope xmlns:soap="http://www.w3.org/2003/05/soap-envelope">
  <soap:Body>
    <rfc:_-BIO_-QI6ASALES_RFC xmlns:rfc="urn:sap-com:document:sap:rfc:functions">
      <DATA>
        <item>
          <INVOICE>900001</INVOICE><LINE>10</LINE><MATERIAL>4711</MATERIAL>
          <BILLED_ON>2024-02-29</BILLED_ON><QUANTITY>-6</QUANTITY><PRICE>2.55</PRICE>
          <AMOUNT>15.30-</AMOUNT><RECORDMODE>X</RECORDMODE>
        </item>
        <item>
          <INVOICE>900001</INVOICE><LINE>10</LINE><MATERIAL>4711</MATERIAL>
          <BILLED_ON>2024-02-29</BILLED_ON><QUANTITY>4</QUANTITY><PRICE>2.55</PRICE>
          <AMOUNT>10.20</AMOUNT>
        </item>
        <item>
          <INVOICE>900001</INVOICE><LINE>20</LINE><MATERIAL>47A1</MATERIAL>
          <BILLED_ON>2024-02-29</BILLED_ON><QUANTITY>-2</QUANTITY><PRICE>9.95</PRICE>
          <AMOUNT>-19.90</AMOUNT><RECORDMODE>R</RECORDMODE>
        </item>
      </DATA>
      <MESSAGE_ID>sales-2</MESSAGE_ID>
    </rfc:_-BIO_-QI6ASALES_RFC>
  </soap:Body>
</soap:Envelope>
