"""Single sign-on, against a provider on loopback."""

import html
import re
from urllib.parse import parse_qs, urlsplit

import pytest
import requests
from rest_framework.test import APIClient

from linkweb.accounts.actions.people import add_user, invite_again, invite_user, set_active
from linkweb.accounts.actions.tokens import issue_token
from linkweb.accounts.models import User
from tests.support.logins import choose_password, is_in, log_in, set_up_totp
from tests.support.provider import CLIENT_ID, SECRET, oidc_provider
from tests.support.servers import PASSWORD

NAMESAKE = {"preferred_username": "ada", "email": "ada@example.org", "email_verified": True}


@pytest.fixture(scope="module")
def issuer():
    with oidc_provider() as url:
        yield url


@pytest.fixture(autouse=True)
def ada(db, settings, issuer):
    settings.OIDC_ISSUER, settings.OIDC_CLIENT_ID, settings.OIDC_SECRET = issuer, CLIENT_ID, SECRET
    user = add_user(username="ada", password=PASSWORD)
    user.email = NAMESAKE["email"]
    user.save()
    return user


def provider_url(page):
    return html.unescape(re.search(r'id="provider" href="([^"]+)', page.text)[1])


def way_back(url, **answer):
    return requests.post(url, answer, allow_redirects=False, timeout=60).headers["Location"]


def sign_on(subject, client=None, path="/login/sso/"):
    client = client or APIClient()
    url = provider_url(client.post(path, {"form": "sso"}))
    client.reply = client.get(way_back(url, sub=subject, **NAMESAKE), follow=True)
    return client


def accept(invitation, subject):
    client = APIClient()
    return sign_on(subject, client, client.get(invitation).url)


def test_a_matching_name_or_address_gets_no_account():
    client = sign_on("ada")
    assert not is_in(client) and "No account here belongs" in client.reply.text
    assert list(User.objects.values_list("sso_subject", flat=True)) == [""]


def test_an_owner_switches_to_single_sign_on_and_the_password_goes(ada):
    owner, elsewhere = sign_on("7", log_in("ada"), "/account/"), sign_on("7")
    assert "From now on" in owner.reply.text and is_in(owner)
    assert elsewhere.reply.wsgi_request.user == ada
    assert not is_in(log_in("ada")) and not is_in(sign_on("8"))
    set_active(user=ada, active=False, by=None)
    assert not is_in(sign_on("7"))


def test_an_invitation_connects_one_identity_once():
    invitation = invite_user(username="new")
    new = User.objects.get(username="new")
    issue_token(user=new)
    rival = APIClient()
    started = provider_url(rival.post(rival.get(invitation).url, {"form": "sso"}))
    assert is_in(accept(invitation, "7")) and not new.tokens.exists()
    rival.get(way_back(started, sub="8"))
    assert not is_in(rival) and not is_in(choose_password(invitation))
    assert "belongs to another" in accept(invite_user(username="twin"), "7").reply.text
    new.refresh_from_db()
    assert is_in(choose_password(invite_again(user=new))) and not is_in(sign_on("7"))


def test_the_same_subject_of_another_provider_is_somebody_else():
    User.objects.update(sso_issuer="https://former.example.org", sso_subject="7")
    assert not is_in(sign_on("7"))


def test_a_code_is_still_asked_for_and_can_be_required(settings):
    client = sign_on("7", log_in("ada"), "/account/")
    settings.REQUIRE_TOTP = "passwords"
    assert is_in(client)
    settings.REQUIRE_TOTP = "all"
    assert not is_in(client)
    set_up_totp(client)
    again = sign_on("7")
    assert not is_in(again) and "Enter your code" in again.reply.text


def test_an_answer_counts_only_in_the_browser_that_asked_and_only_once(issuer):
    User.objects.update(sso_issuer=issuer, sso_subject="7")
    asker, other = APIClient(), APIClient()
    url = provider_url(asker.post("/login/sso/", {"next": "/account/"}))
    assert parse_qs(urlsplit(url).query)["code_challenge_method"] == ["S256"]
    other.post("/login/sso/")
    back = way_back(url, sub="7")
    assert other.get(back).url == "/login/" and not is_in(other)
    assert asker.get(back).url == "/account/" and is_in(asker)
    asker.post("/logout/")
    asker.get(back)
    assert not is_in(asker)


@pytest.mark.parametrize(
    "lie",
    [None, {"forged": 1}, {"nonce": "x"}, {"aud": "x"}, {"iss": "http://x"}, {"lasts": -600}],
    ids=str,
)
def test_a_refusal_or_a_false_token_lets_nobody_in(issuer, lie):
    User.objects.update(sso_issuer=issuer, sso_subject="7")
    client = APIClient()
    url = provider_url(client.post("/login/sso/"))
    back = way_back(url, **({"sub": "7", **lie} if lie else {}))
    assert "did not succeed" in client.get(back, follow=True).text and not is_in(client)


def test_a_provider_that_fails_or_is_not_set_is_no_server_error(settings, issuer):
    settings.OIDC_ISSUER = f"{issuer}/elsewhere"
    assert "did not succeed" in APIClient().post("/login/sso/", follow=True).text
    settings.OIDC_ISSUER = ""
    assert APIClient().post("/login/sso/").status_code == 404
    assert "sign-on" not in APIClient().get("/login/").text
