// Posts every type of value with Mono, after: wsdl -out:Gateway.cs types.wsdl
using System;
using System.Net;
using System.Web.Services.Protocols;
using System.Xml;

// The usual writer does not escape a carriage return, which XML would then lose.
public partial class TYPESService {
  protected override XmlWriter GetWriterForMessage(SoapClientMessage message, int bufferSize) =>
      XmlWriter.Create(message.Stream,
                       new XmlWriterSettings { NewLineHandling = NewLineHandling.Entitize });
}

static class Post {
  static void Main() {
    var service = new TYPESService {
      Credentials = new NetworkCredential(Environment.GetEnvironmentVariable("DELTAGATE_USER"),
                                          Environment.GetEnvironmentVariable("DELTAGATE_PASSWORD")),
    };
    var full = new TYPES_RECORD {
      ID = 1, CODE = "4711", LABEL = "日本語", CURRENCY = "EUR", UNIT = "KG", LANGUAGE = "D",
      NOTE = " <a> &amp; 😀\r\n", POSITION = "10", TINY = 255, SMALL = -32768,
      WHOLE = int.MaxValue, BIG = long.MaxValue, PRICE = 2.55m,
      AMOUNT = 12345678901234567890123456.01m,  // a decimal holds 28 digits
      WEIGHT = -0.001m, RATIO = 0.1 + 0.2, DAY = new DateTime(2024, 2, 29),
      CLOCK = new DateTime(2024, 2, 29, 8, 26, 0), LOCAL = new DateTime(2024, 2, 29, 8, 26, 0),
      INSTANT = new DateTime(2024, 2, 29, 7, 26, 0, 123, DateTimeKind.Utc),
      FLAG = true, BYTES = new byte[] { 0, 1, 255 },
    };
    TYPES_RECORD[] records = {
      full,
      new TYPES_RECORD { ID = 2, NOTE = "", WHOLE = 0, FLAG = false },
      new TYPES_RECORD { ID = 3 },
    };

    for (int i = 0; i < 2; i++) {  // as after a timeout: the ID keeps them from being posted twice
      long count = service.Post(null, records, "delivery-1",
                                out long firstSeq, out long lastSeq, out bool duplicate);
      Console.WriteLine($"{count} {firstSeq} {lastSeq} {duplicate}");
    }

    try {
      service.Post(null, new[] { new TYPES_RECORD { ID = 4, TINY = 256 } }, null,
                   out _, out _, out _);
    } catch (SoapException fault) {
      var refusal = fault.Detail.FirstChild;
      Console.WriteLine($"{refusal["Name"].InnerText} {refusal["Text"].InnerText}");
    }
  }
}
