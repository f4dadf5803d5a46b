"""Logging in, and being logged out, in Chromium."""

import re

from playwright.sync_api import expect

from linkage_core import synthetic
from tests.support.browsing import log_in
from tests.support.desk import accept_invitation, look
from tests.support.logins import app_code
from tests.support.provider import CLIENT_ID, SECRET, oidc_provider
from tests.support.servers import Installation, wait_for

PATIENT = {"timeout": 60_000}


def test_a_newcomer_gets_in_by_single_sign_on_and_a_required_code(tmp_path, open_page):
    with oidc_provider() as issuer:
        site = Installation(
            tmp_path,
            LINKCLERK_PROXIES="1",
            LINKCLERK_REQUIRE_TOTP="all",
            LINKCLERK_OIDC_ISSUER=issuer,
            LINKCLERK_OIDC_CLIENT_ID=CLIENT_ID,
            LINKCLERK_OIDC_SECRET=SECRET,
        )
        with site.serving("serve", "--no-workers"):
            admin, page = site.client("admin", "--admin"), open_page(locale="it-IT")
            page.set_extra_http_headers({"X-Forwarded-For": "192.0.2.1, 198.51.100.7"})

            def sign_on():
                page.get_by_role("button", name="Usa l’accesso unico").click()
                page.get_by_label("Subject").fill("7")
                page.get_by_role("button", name="Allow").click()

            page.goto(admin.post("people/", json={"username": "new"}).json()["invitation"])
            sign_on()
            page.get_by_role("textbox").fill(app_code(page.locator("#key").inner_text()))
            assert page.get_by_alt_text("Codice QR").evaluate("qr => qr.decode().then(() => true)")
            page.keyboard.press("Enter")
            recovery = page.locator(".codes code").first.inner_text()
            page.get_by_role("button", name="Esci").click()
            sign_on()
            page.get_by_label("Codice").fill(recovery)
            page.keyboard.press("Enter")
            expect(page.get_by_role("heading", level=1)).to_have_text("Progetti", **PATIENT)
            trail = admin.get("trail.csv").text
            assert "198.51.100.7" in trail and "192.0.2.1" not in trail


def test_a_double_click_sends_a_form_once(site, open_page):
    page, posts = open_page(), []
    page.goto(f"{site.url}/login/")
    # The page stays, as it does while a slow answer is awaited.
    page.route("**/login/", lambda route: posts.append(route.fulfill(status=204)))
    page.get_by_label("Username").fill("somebody")
    page.get_by_label("Password").fill("something")
    for _ in range(2):
        page.get_by_role("button", name="Log in").click(no_wait_after=True)
        page.wait_for_timeout(500)
    assert len(posts) == 1


def test_answers_outlast_a_timeout_and_a_refused_one_holds_up_no_other(site, open_page):
    files, lead = synthetic.two_files(300, noise=3.5), site.client("idle-lead")
    project = lead.create_project(files.a, files.b, spec={"review": {"min_verdicts": 500}})
    lead.post(f"{project}audit/stop/")
    lead.patch(f"{project}desk/", json={"show_contenders": False})
    member = {"username": "idler", "role": "adjudicator"}
    invited = lead.post(f"{project}members/", json=member | {"create_account": True})
    page = open_page()
    page.on("dialog", lambda dialog: dialog.accept())
    page.clock.install()
    accept_invitation(page, invited.json()["invitation"])

    def wait_until_stored(*verdicts):
        def stored():
            page.wait_for_timeout(10)
            return [row["verdict"] for row in lead.get(f"{project}verdicts/").json()["results"]]

        wait_for(lambda: stored() == list(verdicts))

    def answer_unsent(key):
        look(page)
        page.route("**/verdict/", lambda route: route.abort())
        page.keyboard.press(key)
        expect(page.locator("#trouble")).to_contain_text("kept in this browser", **PATIENT)

    page.goto(f"{site.url}/{project}review/")
    look(page)
    sent = []
    page.on("request", lambda request: sent.append(request))
    with page.expect_response("**/renew/"), page.expect_response("**/session/"):
        page.clock.fast_forward("05:00")
    for request in list(sent):
        assert "text/html" not in request.all_headers()["accept"]
        assert request.method == "GET" or "/session/" not in request.url
    with page.expect_response(lambda r: "/session/" in r.url and r.request.method == "POST"):
        answer_unsent("u")

    page.context.clear_cookies(name="linkclerk_session")
    page.clock.fast_forward("30:00")
    page.wait_for_url(re.compile(r"/login/\?next="))
    page.unroute("**/verdict/")
    log_in(page, site.url, "idler")
    wait_until_stored("unsure")

    page.goto(f"{site.url}/{project}review/?mode=adjudication")
    answer_unsent("m")
    lead.post(f"{project}members/", json=member | {"role": "clerk"})
    page.goto("about:blank")
    page.unroute("**/verdict/")
    page.goto(f"{site.url}/{project}review/")
    expect(page.locator("#trouble")).to_contain_text("was not saved", **PATIENT)
    look(page)
    page.keyboard.press("n")
    wait_until_stored("unsure", "non_match")
