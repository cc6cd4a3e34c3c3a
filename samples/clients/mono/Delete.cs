// SAP's names, a deletion and SOAP 1.2 with Mono, after:
// wsdl -protocol:Soap12 -out:Gateway.cs materials.wsdl
using System;
using System.Net;

static class Delete {
  static void Main() {
    var service = new ABC_MATERIALSService {
      Credentials = new NetworkCredential(Environment.GetEnvironmentVariable("DELTAGATE_USER"),
                                          Environment.GetEnvironmentVariable("DELTAGATE_PASSWORD")),
    };
    ABC_MATERIALS_RECORD[] records = {
      new ABC_MATERIALS_RECORD {
        _30MATERIAL = "M1", _BIC_ZFOO = "foo", NET_WEIGHT = 1.5m,
        _30CREATEDON = new DateTime(2024, 2, 29),
      },
      new ABC_MATERIALS_RECORD { _30MATERIAL = "M2", RECORDMODE = "D" },
    };
    Console.WriteLine(service.Post(null, records, null, out _, out _, out _));
  }
}
