import pandas as pd
from playwright.sync_api import expect

from linkage_core import synthetic
from tests.support.browsing import log_in
from tests.support.scoring import f1, pair_set


def download(page, name):
    with page.expect_download() as started:
        page.get_by_role("link", name=name, exact=True).click()
    return pd.read_csv(started.value.path(), dtype=str, keep_default_na=False)


def test_from_upload_through_keyboard_review_and_a_refit_to_export(site, open_page, tmp_path):
    files = synthetic.two_files(1500, noise=2.5)
    files.a.to_csv(tmp_path / "census.csv", index=False)
    files.b.to_csv(tmp_path / "register.csv", index=False)
    site.add_user("lead")
    site.add_user("typist")

    lead = log_in(open_page(), site.url, "lead")
    lead.get_by_role("link", name="New project").click()
    lead.get_by_label("First file", exact=True).set_input_files(tmp_path / "census.csv")
    lead.get_by_label("Second file", exact=True).set_input_files(tmp_path / "register.csv")
    lead.get_by_role("button", name="Upload and link").click()
    lead.get_by_role("progressbar").wait_for()
    lead.get_by_role("heading", name="Review is under way").wait_for()
    expect(lead.get_by_text("Upper threshold").first).to_be_visible()
    lead.get_by_role("link", name="Team").click()
    lead.get_by_label("Username").fill("typist")
    lead.get_by_role("button", name="Save").click()
    lead.get_by_role("link", name="Dashboard").click()

    clerk = log_in(open_page(), site.url, "typist")
    clerk.get_by_role("link", name="Review pairs").click()
    truth, given, shown = pair_set(files.truth), {}, ""
    for count in range(1, 21):
        clerk.wait_for_function(
            "last => !['', last].includes(document.getElementById('id-a').innerText)", arg=shown
        )
        shown = clerk.locator("#id-a").inner_text()
        pair = shown, clerk.locator("#id-b").inner_text()
        given[pair] = frozenset(pair) in truth
        clerk.wait_for_timeout(300)
        clerk.keyboard.press("m" if given[pair] else "n")
        expect(clerk.locator("#answered")).to_have_text(str(count))

    lead.get_by_text("Round 1, fitted with").wait_for()
    lead.get_by_role("link", name="Export").click()
    links, records = download(lead, "Links"), download(lead, "Joined records")
    assert f1(links, files.truth) > 0.93
    assert pair_set(links[links["decision"] == "clerk"]) <= truth
    assert (links["decision"] == "clerk").any()
    assert len(download(lead, "Verdicts")) == 20
    originals = records[records["id_a"] != ""].set_index("id_a")["a_surname"].sort_index()
    assert originals.tolist() == files.a["surname"].tolist()


def test_the_api_page_lists_the_calls(site, open_page):
    site.add_user("programmer")
    page = log_in(open_page(), site.url, "programmer")
    page.get_by_role("link", name="REST API").click()
    expect(page.get_by_text("/verdict/").first).to_be_visible(timeout=30_000)
