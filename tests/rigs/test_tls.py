"""A model behind a company's own certificate authority."""

import ssl

import trustme
from support import FLAWED, TITLE, Model, Sandbox


def test_a_private_authority_is_refused_until_it_is_named(tmp_path):
    authority, tls = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("127.0.0.1").configure_cert(tls)
    authority.cert_pem.write_to_path(tmp_path / "authority.pem")
    model = Model(tls=tls)
    box = Sandbox(tmp_path, model)
    box.write("stats.py", FLAWED)
    refused = box.run("sidelong", "review", "--retry-attempts=1", status=3)
    assert "SSL_CERT_FILE" in refused.stderr and model.requests == []
    trusting = {"SSL_CERT_FILE": str(tmp_path / "authority.pem")}
    assert TITLE in box.run("sidelong", "review", env=trusting, status=1).stdout
