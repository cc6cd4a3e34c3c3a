"""SAP's names, a deletion and WS-Security with suds: suds_delete.py WSDL_FILE"""

import os
import sys
from pathlib import Path
from xml.sax.saxutils import escape

import suds.client
from suds.sax.text import Raw
from suds.wsse import Security, UsernameToken


def item(fields: dict[str, str]) -> object:
    """In a dict, suds takes a name that starts with _ for an attribute's."""
    return Raw("".join(f"<{name}>{escape(text)}</{name}>" for name, text in fields.items()))


security = Security()
security.tokens = [UsernameToken(os.environ["DELTAGATE_USER"], os.environ["DELTAGATE_PASSWORD"])]
client = suds.client.Client(Path(sys.argv[1]).resolve().as_uri(), wsse=security, cache=None)

receipt = client.service.Post(DATA={"item": [
    item({"_--30MATERIAL": "M1", "_-BIC_-ZFOO": "foo", "NET_WEIGHT": "1.5",
          "_--30CREATEDON": "2024-02-29"}),
    item({"_--30MATERIAL": "M2", "RECORDMODE": "D"}),
]})
print(receipt.records)
