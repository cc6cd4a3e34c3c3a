"""Posts every type of value with zeep: zeep_post.py WSDL_URL"""

import os
import sys
from datetime import date, datetime, time, timezone
from decimal import Decimal

import zeep

transport = zeep.Transport()
transport.session.auth = (os.environ["DELTAGATE_USER"], os.environ["DELTAGATE_PASSWORD"])
service = zeep.Client(sys.argv[1], transport=transport).service

full = {
    "ID": 1, "CODE": "4711", "LABEL": "日本語", "CURRENCY": "EUR", "UNIT": "KG", "LANGUAGE": "D",
    "NOTE": " <a> &amp; 😀\r\n", "POSITION": "10", "TINY": 255, "SMALL": -32768,
    "WHOLE": 2147483647, "BIG": 9223372036854775807, "PRICE": Decimal("2.55"),
    "AMOUNT": Decimal("12345678901234567890123456789.01"), "WEIGHT": Decimal("-0.001"),
    "RATIO": 0.1 + 0.2, "DAY": date(2024, 2, 29), "CLOCK": time(8, 26),
    "LOCAL": datetime(2024, 2, 29, 8, 26),
    "INSTANT": datetime(2024, 2, 29, 7, 26, 0, 123000, timezone.utc),
    "FLAG": True, "BYTES": b"\x00\x01\xff",
}
records = [full, {"ID": 2, "NOTE": "", "WHOLE": 0, "FLAG": False}, {"ID": 3}]

for _ in range(2):  # as after a timeout: the ID keeps the records from being posted twice
    receipt = service.Post(DATA={"item": records}, MESSAGE_ID="delivery-1")
    print(receipt.records, receipt.firstSeq, receipt.lastSeq, receipt.duplicate)

try:
    service.Post(DATA={"item": [{"ID": 4, "TINY": 256}]})
except zeep.exceptions.Fault as fault:
    print(fault.detail.findtext("*/Name"), fault.detail.findtext("*/Text"))
