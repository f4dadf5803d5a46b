"""What an installation is like before anybody logs in."""

import os
import runpy
import subprocess

import pytest
from django.core.exceptions import ImproperlyConfigured

from linkweb.settings import security
from linkweb.settings.home import prepare_home
from tests.support.servers import LINKCLERK


def test_the_deployment_check_is_clean_behind_https(tmp_path):
    given = {"LINKCLERK_HOME": str(tmp_path), "LINKCLERK_HTTPS": "1"}
    command = [LINKCLERK, "check", "--deploy", "--fail-level", "WARNING"]
    report = subprocess.check_output(command, env=os.environ | given, text=True)
    assert "no issues (0 silenced)" in report


def test_behind_https_a_plain_request_is_redirected_and_cookies_are_secure(
    db, client, settings, monkeypatch
):
    monkeypatch.setenv("LINKCLERK_HTTPS", "1")
    for name, value in runpy.run_path(security.__file__).items():
        if name.startswith(("SECURE_", "CSRF_", "BEHIND_", "PROXIES")):
            setattr(settings, name, value)
    plain = {"X-Forwarded-Proto": "http"}
    assert client.get("/login/", headers=plain).url == "https://testserver/login/"
    assert client.get("/healthz", headers=plain).status_code == 200
    reply = client.get("/login/", headers={"X-Forwarded-For": "192.0.2.7"})
    assert reply.cookies["linkclerk_csrf"]["secure"] and "Strict-Transport-Security" in reply
    assert reply.wsgi_request.META["REMOTE_ADDR"] == "192.0.2.7"


@pytest.mark.parametrize("path", ["/login/", "/nowhere/", "/api/v1/projects/"])
def test_the_content_security_policy_allows_nothing_inline_or_foreign(db, client, path):
    parts = client.get(path)["Content-Security-Policy"].split(";")
    policy = {name: set(sources) for name, *sources in map(str.split, parts)}
    assert policy["default-src"] == policy["frame-ancestors"] == policy["base-uri"] == {"'none'"}
    assert policy.pop("img-src") == {"'self'", "data:"}
    assert set.union(*policy.values()) == {"'self'", "'none'"}


@pytest.mark.parametrize(
    ("name", "value", "advice"),
    [
        ("LINKCLERK_HTTPS", "true", "Use 0 or 1"),
        ("LINKCLERK_REQUIRE_TOTP", "yes", "Use all or passwords"),
        ("LINKCLERK_OIDC_ISSUER", "http://id.example.org", "must begin with https"),
        ("LINKCLERK_OIDC_ISSUER", "https://id.example.org", "set LINKCLERK_OIDC_CLIENT_ID"),
    ],
)
def test_a_misspelt_protection_stops_the_start(monkeypatch, name, value, advice):
    monkeypatch.setenv(name, value)
    with pytest.raises(ImproperlyConfigured, match=advice):
        runpy.run_path(security.__file__)


def test_a_data_folder_that_was_open_is_closed_but_a_shared_one_is_refused(tmp_path, monkeypatch):
    for name, mode in (("open", 0o775), ("shared", 0o1777)):
        (tmp_path / name).mkdir()
        (tmp_path / name).chmod(mode)
    for name in ("new", "open"):
        monkeypatch.setenv("LINKCLERK_HOME", str(tmp_path / name))
        assert prepare_home().stat().st_mode & 0o777 == 0o700
    monkeypatch.setenv("LINKCLERK_HOME", str(tmp_path / "shared"))
    with pytest.raises(ImproperlyConfigured, match="meant to be shared"):
        prepare_home()
    assert (tmp_path / "shared").stat().st_mode & 0o7777 == 0o1777
