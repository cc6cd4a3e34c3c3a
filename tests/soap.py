"""Builds SOAP requests by hand, and reads their replies."""

from xml.etree import ElementTree
from xml.sax.saxutils import escape

SOAP11 = "http://schemas.xmlsoap.org/soap/envelope/"
SOAP12 = "http://www.w3.org/2003/05/soap-envelope"
RFC = "urn:sap-com:document:sap:rfc:functions"
PATH = "/sap/bc/soap/rfc"


def item(**fields):
    return "<item>" + "".join(f"<{k}>{escape(str(v))}</{k}>" for k, v in fields.items()) + "</item>"


def envelope(body, header="", version=SOAP11):
    header = f"<s:Header>{header}</s:Header>" if header else ""
    return (f'<s:Envelope xmlns:s="{version}" '
            'xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance">'
            f"{header}<s:Body>{body}</s:Body></s:Envelope>")


def call(name, parameters):
    function = f"rfc:_-BIO_-QI6A{name}_RFC"
    return f'<{function} xmlns:rfc="{RFC}">{parameters}</{function}>'


def message(name, items, message_id=None, **options):
    named = "" if message_id is None else f"<MESSAGE_ID>{message_id}</MESSAGE_ID>"
    return envelope(call(name, f"<DATA>{items}</DATA>{named}"), **options)


class Answer:
    """A receipt in either spelling, or a fault."""

    def __init__(self, reply):
        self.reply = reply
        self.root = ElementTree.fromstring(reply.body)
        self.version = self.root.tag[1:].split("}")[0]
        self.content = self.root.find("{*}Body")[0]
        self.error = self.content.findtext(".//Name")
        self.text = self.content.findtext(".//Text")
        self.code = self.content.findtext("faultcode") or self.content.findtext("{*}Code/{*}Value")
        self.code = self.code and self.code.split(":")[1]

    @property
    def receipt(self):
        """(records, firstSeq, lastSeq, duplicate)"""
        assert self.error is None and self.reply.status == 200, self.reply.text
        found = self.content.attrib or {child.tag: child.text for child in self.content}
        counts = (int(found[name]) for name in ("records", "firstSeq", "lastSeq"))
        return (*counts, {"true": True, "false": False}[found["duplicate"]])


def post(gateway, body, headers=None, query="", **options):
    headers = {"Content-Type": "text/xml", **(headers or {})}
    return Answer(gateway.request(PATH + query, "POST", body, headers, **options))
