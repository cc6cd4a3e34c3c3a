// Prints a queue's new records with JAX-WS, after: wsimport -p gateway queue.wsdl
import gateway.Cell;
import gateway.QueuePortType;
import gateway.QueueService;
import gateway.Record;
import gateway.Refused;
import gateway.Subscriber;
import java.nio.charset.StandardCharsets;
import java.util.Base64;
import java.util.List;
import java.util.Map;
import javax.xml.ws.BindingProvider;
import javax.xml.ws.Holder;

public class Subscribe {
  /** The arguments are a DataSource and a subscriber. */
  public static void main(String[] arguments) {
    QueuePortType port = new QueueService().getQueueSoap();
    Map<String, Object> settings = ((BindingProvider) port).getRequestContext();
    settings.put(BindingProvider.USERNAME_PROPERTY, System.getenv("DELTAGATE_USER"));
    settings.put(BindingProvider.PASSWORD_PROPERTY, System.getenv("DELTAGATE_PASSWORD"));
    try {
      Subscriber position = port.subscribe(arguments[0], arguments[1], List.of(), null);
      while (position.getLag() > 0) { // to follow the queue, loop for ever, and wait 30 seconds
        Holder<List<Record>> records = new Holder<>();
        Holder<Long> lastSeq = new Holder<>();
        port.fetch(arguments[0], arguments[1], 1000, 0, records, lastSeq);
        records.value.forEach(Subscribe::print);
        position = port.confirm(arguments[0], arguments[1], lastSeq.value);
      }
    } catch (Refused refused) {
      System.err.println(refused.getFaultInfo().getName() + " " + refused.getFaultInfo().getText());
      System.exit(1);
    }
  }

  static void print(Record record) {
    System.out.print(record.getSeq());
    for (Cell cell : record.getCell()) {
      String value = cell.getEncoding() == null
          ? cell.getValue()
          : new String(Base64.getDecoder().decode(cell.getValue()), StandardCharsets.UTF_8);
      System.out.print(" " + cell.getName() + "=" + (value == null ? "null" : '"' + value + '"'));
    }
    System.out.println();
  }
}
