"""Logging in, as a person and their phone do."""

import base64
import re
import time

from cryptography.hazmat.primitives.hashes import SHA1
from cryptography.hazmat.primitives.twofactor.totp import TOTP
from rest_framework.test import APIClient

from tests.support.servers import PASSWORD

PAGE = {"Accept": "text/html"}


def log_in(name, password=PASSWORD, path="/login/", **request):
    """A new browser. Its `reply` is the answer to the form."""
    client = APIClient(**request)
    client.reply = client.post(path, {"username": name, "password": password})
    return client


def is_in(client):
    return client.get("/api/v1/projects/").status_code == 200


def choose_password(invitation):
    client = APIClient()
    form = client.get(invitation).get("Location", invitation)
    client.post(form, {"new_password1": PASSWORD, "new_password2": PASSWORD})
    return client


def app_code(key, steps_ahead=0):
    """From another implementation of RFC 6238 than the product's."""
    app = TOTP(base64.b32decode(key.replace(" ", "")), 6, SHA1(), 30)
    return app.generate(time.time() + 30 * steps_ahead).decode()


def set_up_totp(client):
    """Returns the key and the recovery codes."""
    key = re.search(r'id="key">([A-Z2-7 ]+)', client.get("/account/two-step/").text)[1]
    page = client.post("/account/two-step/", {"code": app_code(key)}).text
    return key, re.findall(r"<li><code>([\w-]+)", page)
