"""A real SMTP server on loopback, which wants TLS and a sign-in, and can be made to misbehave."""

import asyncio
import ipaddress
import socket
import ssl
import time
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from email import message_from_bytes, policy

from aiosmtpd.controller import Controller
from aiosmtpd.smtp import AuthResult
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

USER, PASSWORD = "expunge", "invented-mail-secret"
SENDER = "privacy@shop.example"


class MailServer:
    def __init__(self, folder):
        self.certificate = _certify(folder / "mail.pem")
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.port = probe.getsockname()[1]
        self.received = []  # Each has `recipients`, from the envelope.
        self.answer = "250 OK"
        self.hangs = False  # Once it has taken the message.
        self._controller = None

    @property
    def environment(self):
        return {
            "EMAIL_URL": f"smtp+tls://{USER}:{PASSWORD}@127.0.0.1:{self.port}",
            "EXPUNGE_EMAIL_FROM": SENDER,
            "SSL_CERT_FILE": str(self.certificate),
        }

    def start(self):
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(self.certificate)
        self._controller = Controller(
            self,
            hostname="127.0.0.1",
            port=self.port,
            server_hostname="mail.example",
            tls_context=context,
            require_starttls=True,
            auth_required=True,
            authenticator=lambda *given: AuthResult(
                success=tuple(given[-1]) == (USER.encode(), PASSWORD.encode()), handled=False
            ),
        )
        self._controller.start()

    def stop(self):
        if self._controller:
            self._controller.stop()
            self._controller = None

    async def handle_DATA(self, server, session, envelope):
        if self.answer.startswith("250"):
            message = message_from_bytes(envelope.content, policy=policy.default)
            message.recipients = envelope.rcpt_tos
            self.received.append(message)
        if self.hangs:
            await asyncio.sleep(60)
        return self.answer

    def to(self, address):
        return [message for message in self.received if address in message.recipients]

    def wait_for(self, address, text):
        """The text of the newest message to that address that holds `text`."""
        for _ in range(600):
            if found := [each.get_content() for each in self.to(address) if text in each.get_content()]:
                return found[-1]
            time.sleep(0.1)
        raise AssertionError(f"No message to {address} holds {text!r}")


@contextmanager
def mail_server(folder):
    server = MailServer(folder)
    server.start()
    try:
        yield server
    finally:
        server.stop()


def _certify(path):
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.now(UTC)
    name = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, "mail.example")])
    loopback = x509.SubjectAlternativeName([x509.IPAddress(ipaddress.ip_address("127.0.0.1"))])
    certificate = (
        x509.CertificateBuilder(name, name, key.public_key(), 1, now - timedelta(1), now + timedelta(1))
        .add_extension(loopback, critical=False)
        .sign(key, hashes.SHA256())
    )
    pem = serialization.Encoding.PEM
    secret = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    path.write_bytes(certificate.public_bytes(pem) + secret)
    return path
