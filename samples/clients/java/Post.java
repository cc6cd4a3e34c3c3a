// Posts every type of value with JAX-WS, after: wsimport -extension -p gateway types.wsdl
import gateway.*;
import java.math.BigDecimal;
import java.net.Authenticator;
import java.net.PasswordAuthentication;
import java.net.URL;
import javax.xml.datatype.DatatypeFactory;

public class Post {
  public static void main(String[] arguments) throws Exception {
    Authenticator.setDefault(new Authenticator() {
      @Override
      protected PasswordAuthentication getPasswordAuthentication() {
        return new PasswordAuthentication(
            System.getenv("DELTAGATE_USER"), System.getenv("DELTAGATE_PASSWORD").toCharArray());
      }
    });
    TYPESPortType port = new TYPESService(new URL(arguments[0])).getTYPESSoap();

    TYPESRECORD blank = record(2);
    blank.setNOTE("");
    blank.setWHOLE(0);
    blank.setFLAG(false);
    BIOQI6ATYPESRFC message = message(full(), blank, record(3));
    message.setMESSAGEID("delivery-1");
    for (int i = 0; i < 2; i++) { // as after a timeout: the ID keeps them from being posted twice
      BIOQI6ATYPESRFCResponse receipt = port.post(message);
      System.out.printf("%d %d %d %b%n",
          receipt.getRecords(), receipt.getFirstSeq(), receipt.getLastSeq(), receipt.isDuplicate());
    }

    TYPESRECORD wrong = record(4);
    wrong.setTINY(256);
    try {
      port.post(message(wrong));
    } catch (Refusal refusal) {
      System.out.println(refusal.getFaultInfo().getName() + " " + refusal.getFaultInfo().getText());
    }
  }

  static BIOQI6ATYPESRFC message(TYPESRECORD... records) {
    BIOQI6ATYPESRFC message = new BIOQI6ATYPESRFC();
    message.setDATA(new TYPESRECORDS());
    message.getDATA().getItem().addAll(java.util.List.of(records));
    return message;
  }

  static TYPESRECORD record(int id) {
    TYPESRECORD record = new TYPESRECORD();
    record.setID(id);
    return record;
  }

  static TYPESRECORD full() throws Exception {
    DatatypeFactory times = DatatypeFactory.newInstance();
    TYPESRECORD record = record(1);
    record.setCODE("4711");
    record.setLABEL("日本語");
    record.setCURRENCY("EUR");
    record.setUNIT("KG");
    record.setLANGUAGE("D");
    record.setNOTE(" <a> &amp; 😀\r\n");
    record.setPOSITION("10");
    record.setTINY(255);
    record.setSMALL(-32768);
    record.setWHOLE(Integer.MAX_VALUE);
    record.setBIG(Long.MAX_VALUE);
    record.setPRICE(new BigDecimal("2.55"));
    record.setAMOUNT(new BigDecimal("12345678901234567890123456789.01"));
    record.setWEIGHT(new BigDecimal("-0.001"));
    record.setRATIO(0.1 + 0.2);
    record.setDAY(times.newXMLGregorianCalendar("2024-02-29"));
    record.setCLOCK(times.newXMLGregorianCalendar("08:26:00"));
    record.setLOCAL(times.newXMLGregorianCalendar("2024-02-29T08:26:00"));
    record.setINSTANT(times.newXMLGregorianCalendar("2024-02-29T08:26:00.123+01:00"));
    record.setFLAG(true);
    record.setBYTES(new byte[] {0, 1, -1});
    return record;
  }
}
