// Posts every type of value with node-soap: node post.js WSDL_URL
'use strict';
const soap = require('soap');

// Decimals, dates, times and large integers are strings, and bytes are base64.
// A Date would be sent as an empty field.
const full = {
  ID: 1, CODE: '4711', LABEL: '日本語', CURRENCY: 'EUR', UNIT: 'KG', LANGUAGE: 'D',
  NOTE: ' <a> &amp; 😀\r\n', POSITION: '10', TINY: 255, SMALL: -32768, WHOLE: 2147483647,
  BIG: '9223372036854775807', PRICE: '2.55', AMOUNT: '12345678901234567890123456789.01',
  WEIGHT: '-0.001', RATIO: 0.1 + 0.2, DAY: '2024-02-29', CLOCK: '08:26:00',
  LOCAL: '2024-02-29T08:26:00', INSTANT: '2024-02-29T07:26:00.123Z', FLAG: true,
  BYTES: Buffer.from([0, 1, 255]).toString('base64'),
};
const records = [
  full, { ID: 2, NOTE: '', WHOLE: 0, FLAG: false }, { ID: 3, NOTE: null, DAY: null },
];

async function main() {
  const security = new soap.BasicAuthSecurity(
    process.env.DELTAGATE_USER, process.env.DELTAGATE_PASSWORD);
  const headers = {};
  security.addHeaders(headers);
  const client = await soap.createClientAsync(process.argv[2], { wsdl_headers: headers });
  client.setSecurity(security);

  // node-soap does not escape a carriage return, which XML would then lose.
  const options = { postProcess: (xml) => xml.replaceAll('\r', '&#13;') };
  const message = { DATA: { item: records }, MESSAGE_ID: 'delivery-1' };
  for (let i = 0; i < 2; i++) {  // as after a timeout: the ID keeps them from being posted twice
    const [receipt] = await client.PostAsync(message, options);
    console.log(receipt.records, receipt.firstSeq, receipt.lastSeq, receipt.duplicate);
  }

  try {
    await client.PostAsync({ DATA: { item: [{ ID: 4, TINY: 256 }] } });
  } catch (error) {
    const [refusal] = Object.values(error.root.Envelope.Body.Fault.detail);
    console.log(refusal.Name, refusal.Text);
  }
}

main();
