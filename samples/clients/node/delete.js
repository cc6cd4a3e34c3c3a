// SAP's names, a deletion, SOAP 1.2 and WS-Security with node-soap: node delete.js WSDL_FILE
'use strict';
const soap = require('soap');

async function main() {
  const client = await soap.createClientAsync(process.argv[2], { forceSoap12Headers: true });
  client.setSecurity(
    new soap.WSSecurity(process.env.DELTAGATE_USER, process.env.DELTAGATE_PASSWORD));
  const item = [
    { '_--30MATERIAL': 'M1', '_-BIC_-ZFOO': 'foo', NET_WEIGHT: '1.5',
      '_--30CREATEDON': '2024-02-29' },
    { '_--30MATERIAL': 'M2', RECORDMODE: 'D' },
  ];
  const [receipt] = await client.PostAsync({ DATA: { item } });
  console.log(receipt.records);
}

main();
