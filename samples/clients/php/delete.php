<?php
// SAP's names, a deletion, SOAP 1.2 and WS-Security with SoapClient: php delete.php WSDL_FILE
declare(strict_types=1);

const WSSE = 'http://docs.oasis-open.org/wss/2004/01/oasis-200401-wss-wssecurity-secext-1.0.xsd';

function element(string $name, string|array $content): SoapVar
{
    $type = is_array($content) ? SOAP_ENC_OBJECT : XSD_STRING;
    return new SoapVar($content, $type, null, null, $name, WSSE);
}

$client = new SoapClient($argv[1], ['soap_version' => SOAP_1_2, 'cache_wsdl' => WSDL_CACHE_NONE]);
$token = element('UsernameToken', [
    element('Username', getenv('DELTAGATE_USER')),
    element('Password', getenv('DELTAGATE_PASSWORD')),
]);
$client->__setSoapHeaders(new SoapHeader(WSSE, 'Security', element('Security', [$token]), true));

$receipt = $client->Post(['DATA' => ['item' => [
    ['_--30MATERIAL' => 'M1', '_-BIC_-ZFOO' => 'foo', 'NET_WEIGHT' => '1.5',
     '_--30CREATEDON' => '2024-02-29'],
    ['_--30MATERIAL' => 'M2', 'RECORDMODE' => 'D'],
]]]);
echo "$receipt->records\n";
