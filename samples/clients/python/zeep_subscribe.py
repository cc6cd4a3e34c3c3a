"""Prints a queue's new records with zeep: zeep_subscribe.py WSDL_URL DATASOURCE SUBSCRIBER"""

import base64
import json
import os
import sys

import zeep

url, datasource, subscriber = sys.argv[1:]
transport = zeep.Transport()
transport.session.auth = (os.environ["DELTAGATE_USER"], os.environ["DELTAGATE_PASSWORD"])
service = zeep.Client(url, transport=transport).service

position = service.Subscribe(datasource, subscriber)
while position.lag > 0:  # to follow the queue, loop for ever, and give Fetch wait=30
    package = service.Fetch(datasource, subscriber, size=1000)
    for record in package.record:
        values = {cell.name: base64.b64decode(cell.value).decode() if cell.encoding else cell.value
                  for cell in record.cell}
        print(json.dumps({"_seq": record.seq, "RECORDMODE": record.mode, **values}), flush=True)
    position = service.Confirm(datasource, subscriber, package.lastSeq)
