// SAP's names, a deletion, SOAP 1.2 and WS-Security with JAX-WS, after:
// wsimport -extension -p gateway materials.wsdl
import com.sun.xml.ws.api.message.Headers;
import com.sun.xml.ws.developer.WSBindingProvider;
import gateway.*;
import java.io.File;
import java.math.BigDecimal;
import javax.xml.datatype.DatatypeFactory;
import javax.xml.soap.SOAPElement;
import javax.xml.soap.SOAPFactory;

public class Delete {
  static final String WSSE =
      "http://docs.oasis-open.org/wss/2004/01/oasis-200401-wss-wssecurity-secext-1.0.xsd";

  public static void main(String[] arguments) throws Exception {
    ABCMATERIALSPortType port =
        new ABCMATERIALSService(new File(arguments[0]).toURI().toURL()).getABCMATERIALSSoap12();
    SOAPElement security = SOAPFactory.newInstance().createElement("Security", "w", WSSE);
    SOAPElement token = security.addChildElement("UsernameToken", "w", WSSE);
    token.addChildElement("Username", "w", WSSE).addTextNode(System.getenv("DELTAGATE_USER"));
    token.addChildElement("Password", "w", WSSE).addTextNode(System.getenv("DELTAGATE_PASSWORD"));
    ((WSBindingProvider) port).setOutboundHeaders(Headers.create(security));

    ABCMATERIALSRECORD changed = new ABCMATERIALSRECORD();
    changed.set30MATERIAL("M1");
    changed.setBICZFOO("foo");
    changed.setNETWEIGHT(new BigDecimal("1.5"));
    changed.set30CREATEDON(DatatypeFactory.newInstance().newXMLGregorianCalendar("2024-02-29"));
    ABCMATERIALSRECORD deleted = new ABCMATERIALSRECORD();
    deleted.set30MATERIAL("M2");
    deleted.setRECORDMODE("D");

    BIOQI6AABCMATERIALSRFC message = new BIOQI6AABCMATERIALSRFC();
    message.setDATA(new ABCMATERIALSRECORDS());
    message.getDATA().getItem().addAll(java.util.List.of(changed, deleted));
    System.out.println(port.post(message).getRecords());
  }
}
