// A client of SAP's own service, of which only the address changes, after:
// wsimport -p gateway types.wsdl
import gateway.*;
import java.math.BigDecimal;
import java.util.List;
import java.util.Map;
import javax.xml.ws.BindingProvider;
import javax.xml.ws.soap.SOAPFaultException;
import org.w3c.dom.Element;

public class Post {
  /** The argument is http://HOST:PORT/sap/bc/soap/rfc. */
  public static void main(String[] arguments) {
    BIOQI6ATYPESRFCPortType port = new BIOQI6ATYPESRFCService().getBIOQI6ATYPESRFCPortType();
    Map<String, Object> settings = ((BindingProvider) port).getRequestContext();
    settings.put(BindingProvider.USERNAME_PROPERTY, System.getenv("DELTAGATE_USER"));
    settings.put(BindingProvider.PASSWORD_PROPERTY, System.getenv("DELTAGATE_PASSWORD"));
    String address = arguments[0] + "?sap-client=100";

    BIOQS6ATYPES blank = record(2);
    blank.setNOTE("");
    blank.setWHOLE(0);
    blank.setFLAG("");
    blank.setDAY("0000-00-00");
    // The WSDL has no place for a message ID, so it goes into the URL.
    settings.put(BindingProvider.ENDPOINT_ADDRESS_PROPERTY, address + "&MessageId=delivery-1");
    for (int i = 0; i < 2; i++) {
      port.bioQI6ATYPESRFC(message(full(), blank, record(3)));
      System.out.println("posted");
    }

    BIOQS6ATYPES wrong = record(4);
    wrong.setTINY((short) 256);
    settings.put(BindingProvider.ENDPOINT_ADDRESS_PROPERTY, address);
    try {
      port.bioQI6ATYPESRFC(message(wrong));
    } catch (SOAPFaultException fault) {
      Element detail = fault.getFault().getDetail();
      System.out.println(detail.getElementsByTagName("Name").item(0).getTextContent() + " "
          + detail.getElementsByTagName("Text").item(0).getTextContent());
    }
  }

  static BIOQI6ATYPESRFC message(BIOQS6ATYPES... records) {
    BIOQI6ATYPESRFC message = new BIOQI6ATYPESRFC();
    message.setDATASOURCE("6ATYPES");
    message.setDATA(new TABLEOFBIOQS6ATYPES());
    message.getDATA().getItem().addAll(List.of(records));
    return message;
  }

  static BIOQS6ATYPES record(int id) {
    BIOQS6ATYPES record = new BIOQS6ATYPES();
    record.setID(id);
    return record;
  }

  static BIOQS6ATYPES full() {
    BIOQS6ATYPES record = record(1);
    record.setCODE("4711");
    record.setLABEL("日本語");
    record.setCURRENCY("EUR");
    record.setUNIT("KG");
    record.setLANGUAGE("D");
    record.setNOTE(" <a> &amp; 😀\r\n");
    record.setPOSITION("000010");
    record.setTINY((short) 255);
    record.setSMALL(Short.MIN_VALUE);
    record.setWHOLE(Integer.MAX_VALUE);
    record.setBIG(Long.MAX_VALUE);
    record.setPRICE(new BigDecimal("2.55"));
    record.setAMOUNT(new BigDecimal("12345678901234567890123456789.01"));
    record.setWEIGHT(new BigDecimal("-0.001"));
    record.setRATIO(0.1 + 0.2);
    record.setDAY("20240229");
    record.setCLOCK("082600");
    record.setLOCAL("2024-02-29T08:26:00");
    record.setINSTANT("2024-02-29T07:26:00.1230000Z");
    record.setFLAG("X");
    record.setBYTES(new byte[] {0, 1, -1});
    return record;
  }
}
