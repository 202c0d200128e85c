"""An OpenID Connect provider on loopback, which signs in whoever `claims` describes."""

import base64
import hashlib
import json
import secrets
import threading
import time
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlencode, urlsplit

import jwt

CLIENT_ID, CLIENT_SECRET = "expunge", "an-invented-client-secret-of-some-length"


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        provider, url = self.server, urlsplit(self.path)
        if url.path == "/.well-known/openid-configuration":
            endpoints = ["authorization_endpoint", "token_endpoint", "userinfo_endpoint", "jwks_uri"]
            self.answer(
                200, {"issuer": provider.url} | {name: f"{provider.url}/{name}" for name in endpoints}
            )
        elif url.path == "/authorization_endpoint":
            asked, code = dict(parse_qsl(url.query)), secrets.token_hex()
            provider.asked[code] = asked
            back = urlencode({"code": code, "state": asked["state"]})
            self.answer(302, {}, Location=f"{asked['redirect_uri']}?{back}")
        elif self.headers["Authorization"] == f"Bearer {provider.token}":
            self.answer(200, provider.claims)
        else:
            self.answer(401, {})

    def do_POST(self):
        provider = self.server
        sent = dict(parse_qsl(self.rfile.read(int(self.headers["Content-Length"])).decode()))
        challenge = base64.urlsafe_b64encode(hashlib.sha256(sent["code_verifier"].encode()).digest())
        asked = provider.asked.pop(sent["code"])
        if (sent["client_secret"], challenge.decode().rstrip("=")) != (
            CLIENT_SECRET,
            asked["code_challenge"],
        ):
            return self.answer(400, {"error": "invalid_grant"})
        now = int(time.time())
        claims = {"iss": provider.url, "aud": CLIENT_ID, "iat": now, "exp": now + 60}
        if "max_age" in asked:
            claims["auth_time"] = now
        id_token = jwt.encode(claims | provider.claims | provider.token_claims, CLIENT_SECRET)
        self.answer(200, {"access_token": provider.token, "token_type": "Bearer", "id_token": id_token})

    def answer(self, status, body, **headers):
        self.send_response(status)
        for name, value in {"Content-Type": "application/json", **headers}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())

    def log_message(self, *_):
        pass


@contextmanager
def running(**claims):
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as provider:
        provider.url = f"http://127.0.0.1:{provider.server_port}"
        provider.claims, provider.asked, provider.token = claims, {}, secrets.token_hex()
        provider.token_claims = {}  # In the ID token only, like Microsoft Entra ID's optional claims.
        threading.Thread(target=provider.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield provider
        finally:
            provider.shutdown()
