"""Four files in Chromium, from the upload to the chart of their overlap."""

from collections import Counter

from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from tests.support.browsing import log_in
from tests.support.desk import look
from tests.support.many import LABELS, four_files
from tests.system.test_desk import WCAG


def test_four_files_are_linked_and_the_desk_warns_of_a_duplicate(site, open_page, tmp_path):
    site.add_user("keeper-of-sources")
    page = log_in(open_page(), site.url, "keeper-of-sources")
    page.goto(f"{site.url}/projects/new/")
    for _ in "cd":
        page.get_by_role("button", name="Add a further file").click()
    for letter, label, table in zip("abcd", LABELS, four_files().tables, strict=True):
        table.to_csv(tmp_path / f"{label}.csv", index=False)
        page.set_input_files(f"[name=file_{letter}]", tmp_path / f"{label}.csv")
    page.get_by_role("button", name="Upload and link").click()
    page.get_by_role("link", name="Sources", exact=True).click()
    expect(page.locator(".overlap thead .mark")).to_have_text([f"{x}.csv" for x in LABELS])
    options = {"runOnly": {"type": "tag", "values": WCAG}}
    assert not Axe().run(page, options=options).violations_count

    page.get_by_role("link", name="Review", exact=True).click()
    for _ in range(80):
        look(page)
        sources = page.locator("#pair .source").all_inner_texts()
        if (Counter(sources) - Counter(set(sources))).keys() - {"Admissions.csv"}:
            break
        page.keyboard.press("s")
    if page.locator("#desk").get_attribute("data-layout") == "rivals":
        for number in range(1, len(sources)):
            page.keyboard.press(str(number))
    page.keyboard.press("m")
    expect(page.locator("#draft .hint")).to_contain_text("should have nobody twice")
    expect(page.locator("#answered")).to_have_text("0")
    look(page)
    page.keyboard.press("m")
    expect(page.locator("#answered")).to_have_text("1")
