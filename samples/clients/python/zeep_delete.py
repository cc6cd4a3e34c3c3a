"""SAP's names, a deletion, SOAP 1.2 and WS-Security with zeep: zeep_delete.py WSDL_FILE"""

import os
import sys
from datetime import date
from decimal import Decimal

import zeep
from zeep.wsse.username import UsernameToken

token = UsernameToken(os.environ["DELTAGATE_USER"], os.environ["DELTAGATE_PASSWORD"])
service = zeep.Client(sys.argv[1], wsse=token, port_name="ABC_MATERIALSSoap12").service

receipt = service.Post(DATA={"item": [
    {"_--30MATERIAL": "M1", "_-BIC_-ZFOO": "foo", "NET_WEIGHT": Decimal("1.5"),
     "_--30CREATEDON": date(2024, 2, 29)},
    {"_--30MATERIAL": "M2", "RECORDMODE": "D"},
]})
print(receipt.records)
