<?php
// Posts every type of value with SoapClient: php post.php WSDL_URL
declare(strict_types=1);

ini_set('precision', '17');  // SoapClient would round a float to 14 digits
$client = new SoapClient($argv[1], [
    'login' => getenv('DELTAGATE_USER'),
    'password' => getenv('DELTAGATE_PASSWORD'),
    'cache_wsdl' => WSDL_CACHE_NONE,
]);

// Decimals, dates and times are strings.
$full = [
    'ID' => 1, 'CODE' => '4711', 'LABEL' => '日本語', 'CURRENCY' => 'EUR', 'UNIT' => 'KG',
    'LANGUAGE' => 'D', 'NOTE' => " <a> &amp; 😀\r\n", 'POSITION' => '10', 'TINY' => 255,
    'SMALL' => -32768, 'WHOLE' => 2147483647, 'BIG' => PHP_INT_MAX, 'PRICE' => '2.55',
    'AMOUNT' => '12345678901234567890123456789.01', 'WEIGHT' => '-0.001', 'RATIO' => 0.1 + 0.2,
    'DAY' => '2024-02-29', 'CLOCK' => '08:26:00', 'LOCAL' => '2024-02-29T08:26:00',
    'INSTANT' => '2024-02-29T07:26:00.123Z', 'FLAG' => true, 'BYTES' => "\x00\x01\xff",
];
$records = [$full, ['ID' => 2, 'NOTE' => '', 'WHOLE' => 0, 'FLAG' => false], ['ID' => 3]];

for ($i = 0; $i < 2; $i++) {  // as after a timeout: the ID keeps them from being posted twice
    $receipt = $client->Post(['DATA' => ['item' => $records], 'MESSAGE_ID' => 'delivery-1']);
    $duplicate = json_encode($receipt->duplicate);
    echo "$receipt->records $receipt->firstSeq $receipt->lastSeq $duplicate\n";
}

try {
    $client->Post(['DATA' => ['item' => [['ID' => 4, 'TINY' => 256]]]]);
} catch (SoapFault $fault) {
    $refusal = $fault->detail->{'_-BIO_-QI6ATYPES_RFC.Exception'};
    echo "$refusal->Name $refusal->Text\n";
}
