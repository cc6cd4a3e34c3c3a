"""Posts every type of value with suds: suds_post.py WSDL_URL"""

import base64
import os
import sys
from datetime import date, datetime, time, timezone
from decimal import Decimal
from xml.sax.saxutils import escape

import suds.client
from suds.sax.text import Raw


def exact(text: str) -> object:
    """Left to itself, suds takes "&amp;" for "&", and loses carriage returns."""
    return Raw(escape(text, {"\r": "&#13;"}))


service = suds.client.Client(sys.argv[1], username=os.environ["DELTAGATE_USER"],
                             password=os.environ["DELTAGATE_PASSWORD"], cache=None).service

full = {
    "ID": 1, "CODE": "4711", "LABEL": "日本語", "CURRENCY": "EUR", "UNIT": "KG", "LANGUAGE": "D",
    "NOTE": exact(" <a> &amp; 😀\r\n"), "POSITION": "10", "TINY": 255, "SMALL": -32768,
    "WHOLE": 2147483647, "BIG": 9223372036854775807, "PRICE": Decimal("2.55"),
    "AMOUNT": Decimal("12345678901234567890123456789.01"), "WEIGHT": Decimal("-0.001"),
    "RATIO": 0.1 + 0.2, "DAY": date(2024, 2, 29), "CLOCK": time(8, 26),
    "LOCAL": datetime(2024, 2, 29, 8, 26),
    "INSTANT": datetime(2024, 2, 29, 7, 26, 0, 123000, timezone.utc),
    "FLAG": True, "BYTES": base64.b64encode(b"\x00\x01\xff").decode(),
}
records = [full, {"ID": 2, "NOTE": "", "WHOLE": 0, "FLAG": False}, {"ID": 3}]

for _ in range(2):  # as after a timeout: the ID keeps the records from being posted twice
    receipt = service.Post(DATA={"item": records}, MESSAGE_ID="delivery-1")
    print(receipt.records, receipt.firstSeq, receipt.lastSeq, receipt.duplicate)

try:
    service.Post(DATA={"item": [{"ID": 4, "TINY": 256}]})
except suds.WebFault as error:
    print(error.fault.detail[0].Name, error.fault.detail[0].Text)
