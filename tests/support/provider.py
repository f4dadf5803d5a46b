"""An OpenID Connect provider on loopback. It is strict with its client, and can be told to lie."""

import base64
import hashlib
import json
import secrets
import threading
import time
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlencode, urlsplit

from joserfc import jwt
from joserfc.jwk import RSAKey

CLIENT_ID, SECRET = "linkclerk", "the-clients-secret"
FORM = '<form method="post"><input name="sub" aria-label="Subject"><button>Allow</button></form>'


class Provider(BaseHTTPRequestHandler):
    """What is posted to /authorize becomes the ID token's claims. Without `sub` it is a refusal."""

    def do_GET(self):
        issuer = self.server.issuer
        documents = {
            "/keys": {"keys": [self.server.key.as_dict(private=False)]},
            "/.well-known/openid-configuration": {
                "issuer": issuer,
                "authorization_endpoint": f"{issuer}/authorize",
                "token_endpoint": f"{issuer}/token",
                "jwks_uri": f"{issuer}/keys",
            },
        }
        if self.path.startswith("/authorize"):
            self.reply(200, FORM)
        else:
            self.reply(200 if self.path in documents else 404, documents.get(self.path, {}))

    def do_POST(self):
        form = dict(parse_qsl(self.rfile.read(int(self.headers["Content-Length"])).decode()))
        (self.token if self.path == "/token" else self.authorize)(form)

    def authorize(self, claims):
        asked, code = dict(parse_qsl(urlsplit(self.path).query)), secrets.token_hex()
        self.server.grants[code] = asked, claims
        answer = {"code": code} if "sub" in claims else {"error": "access_denied"}
        query = urlencode(answer | {"state": asked["state"]})
        self.reply(302, "", Location=f"{asked['redirect_uri']}?{query}")

    def token(self, form):
        asked, claims = self.server.grants.pop(form["code"])
        proof = base64.urlsafe_b64encode(hashlib.sha256(form["code_verifier"].encode()).digest())
        client = base64.b64decode(self.headers["Authorization"].split()[1]).decode()
        expected = f"{CLIENT_ID}:{SECRET}", asked["code_challenge"], asked["redirect_uri"]
        if (client, proof.decode().rstrip("="), form["redirect_uri"]) != expected:
            return self.reply(400, {"error": "invalid_grant"})
        now = int(time.time())
        true = {"iss": self.server.issuer, "aud": CLIENT_ID, "nonce": asked["nonce"], "iat": now}
        claims = true | claims | {"exp": now + int(claims.get("lasts", 300))}
        key = RSAKey.generate_key(2048) if "forged" in claims else self.server.key
        id_token = jwt.encode({"alg": "RS256", "kid": "1"}, claims, key)
        self.reply(200, {"access_token": "unused", "token_type": "Bearer", "id_token": id_token})

    def reply(self, status, body, **headers):
        is_page = isinstance(body, str)
        self.send_response(status)
        self.send_header("Content-Type", "text/html" if is_page else "application/json")
        for header in headers.items():
            self.send_header(*header)
        self.end_headers()
        self.wfile.write((body if is_page else json.dumps(body)).encode())

    def log_message(self, *_):
        pass


@contextmanager
def oidc_provider():
    """Yields its issuer."""
    with ThreadingHTTPServer(("127.0.0.1", 0), Provider) as server:
        server.issuer, server.grants = f"http://127.0.0.1:{server.server_port}", {}
        server.key = RSAKey.generate_key(2048, {"kid": "1"})
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        try:
            yield server.issuer
        finally:
            server.shutdown()
