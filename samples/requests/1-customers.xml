<?xml version="1.0" encoding="UTF-8"?>
<!-- AIM: two customers, a new status for the first, and the deletion of the second. -->
<soap:Envelope xmlns:soap="http://schemas.xmlsoap.org/soap/envelope/">
  <soap:Body>
    <rfc:_-BIO_-QI6ACUSTOMERS_RFC xmlns:rfc="urn:sap-com:document:sap:rfc:functions">
      <DATASOURCE>6ACUSTOMERS</DATASOURCE>
      <DATA>
        <item>
          <CUSTOMER>1001</CUSTOMER><NAME>Example Bäckerei</NAME><COUNTRY>DE</COUNTRY>
          <CREDIT_LIMIT>5000</CREDIT_LIMIT><CURRENCY>EUR</CURRENCY>
        </item>
        <item>
          <CUSTOMER>1002</CUSTOMER><NAME>Example Tools &amp; Co</NAME><COUNTRY>GB</COUNTRY>
        </item>
        <item>
          <CUSTOMER>1001</CUSTOMER><NAME>Example Bäckerei</NAME><COUNTRY>DE</COUNTRY>
          <CREDIT_LIMIT>7500</CREDIT_LIMIT><CURRENCY>EUR</CURRENCY>
        </item>
        <item>
          <CUSTOMER>1002</CUSTOMER><RECORDMODE>D</RECORDMODE>
        </item>
      </DATA>
      <MESSAGE_ID>customers-1</MESSAGE_ID>
    </rfc:_-BIO_-QI6ACUSTOMERS_RFC>
  </soap:Body>
</soap:Envelope>
