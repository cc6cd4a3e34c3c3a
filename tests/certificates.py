"""Makes certificates for TLS on this machine."""

import subprocess


def make_certificate(folder, name, issuer=None):
    """A PEM file with a key and a certificate for `name` and 127.0.0.1, which can issue others."""
    key, certificate, both = (folder / f"{name}.{kind}" for kind in ("key", "crt", "pem"))
    subprocess.run(
        ["openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256",
         "-noenc",
         "-days", "2", "-subj", f"/CN={name}", "-addext", "subjectAltName=IP:127.0.0.1",
         "-keyout", key, "-out", certificate, *(["-CA", issuer] if issuer else [])],
        check=True, capture_output=True)
    both.write_text(key.read_text() + certificate.read_text())
    return both
