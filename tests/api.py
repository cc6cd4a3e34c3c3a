"""Calls the JSON API, and holds every reply against the gateway's own OpenAPI description."""

import base64
import json
import re

import jsonschema


def basic(user, password):
    return {"Authorization": "Basic " + base64.b64encode(f"{user}:{password}".encode()).decode()}


def allowing_null(node):
    """OpenAPI 3.0's `nullable`, as JSON Schema spells it."""
    if isinstance(node, list):
        return [allowing_null(item) for item in node]
    if not isinstance(node, dict):
        return node
    plain = {key: allowing_null(value) for key, value in node.items()}
    return {"anyOf": [{"type": "null"}, plain]} if node.get("nullable") else plain


class Api:
    def __init__(self, gateway, headers=None):
        self.gateway = gateway
        self.headers = headers or {}
        self.description = gateway.request("/api/openapi.json", headers=self.headers).json()
        self.resolver = jsonschema.RefResolver("", allowing_null(self.description))

    def send(self, method, path, body=None, headers=None, status=200):
        """A body that is not text or bytes goes as JSON."""
        if not isinstance(body, str | bytes | None):
            body = json.dumps(body)
        reply = self.gateway.request(path, method, body, {**self.headers, **(headers or {})})
        assert reply.status == status, reply.text
        self.check(method, path.split("?")[0], reply)
        return reply

    def get(self, path):
        return self.send("GET", path).json()

    def refusal(self, status, *request, **options):
        return self.send(*request, status=status, **options).json()["error"]

    def check(self, method, path, reply):
        [item] = [item for pattern, item in self.resolver.referrer["paths"].items()
                  if re.fullmatch(re.sub(r"\{\w+\}", "[^/]+", pattern), path)]
        responses = item[method.lower()]["responses"]
        response = responses.get(str(reply.status)) or responses["default"]
        if "$ref" in response:
            response = self.resolver.resolve(response["$ref"])[1]
        if "content" not in response:
            assert reply.body == b""
            return
        media_type = reply.headers.get_content_type()
        schema = response["content"][media_type]["schema"]
        if media_type == "application/json":
            jsonschema.Draft4Validator(schema, resolver=self.resolver).validate(reply.json())
