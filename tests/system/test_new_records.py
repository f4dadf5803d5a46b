from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from linkage_core import synthetic
from tests.support.browsing import log_in


def test_a_batch_is_mended_and_added_and_one_of_its_records_is_found(site, open_page, tmp_path):
    files = synthetic.two_files(300, noise=2)
    site.add_user("registrar")
    api = site.client("registrars-script")
    path = api.create_project(files.a, files.b[:240])
    api.post(f"{path}members/", json={"username": "registrar", "role": "supervisor"})
    batch = files.b[240:].rename(columns={"surname": "Family name"})
    batch.to_csv(tmp_path / "march.csv", index=False)

    page = log_in(open_page(), f"{site.url}/{path}", "registrar")
    page.get_by_role("button", name="More").click()
    page.get_by_role("link", name="New records").click()
    page.get_by_label("File of new records").set_input_files(tmp_path / "march.csv")
    page.get_by_label("Add them to").select_option("b")
    page.get_by_role("button", name="Upload and add").click()
    page.get_by_text('march.csv lacks "surname"').wait_for()
    page.get_by_label("Columns with other names").fill("Family name = surname")
    page.get_by_role("button", name="Try again").click()
    page.get_by_role("heading", name="march.csv is added").wait_for()

    page.get_by_role("link", name="Add another").click()
    page.get_by_label("File of new records").set_input_files(tmp_path / "march.csv")
    page.get_by_label("Add them to").select_option("b")
    page.get_by_role("button", name="Upload and add").click()
    page.get_by_text("This file was sent before").wait_for()

    page.get_by_role("link", name="Look for one record").click()
    record = files.b[(files.b != "").all(axis=1)].iloc[-1]
    page.get_by_label("surname").fill(f"{record['surname']}e")
    for column in ("given_name", "birth_date"):
        page.get_by_label(column).fill(record[column])
    page.get_by_role("button", name="Search").click()
    expect(page.locator(".likely").last).to_contain_text(record["id"])
    expect(page.locator(".likely").last.locator("mark")).to_have_text(record["surname"])
    results = Axe().run(page, options={"runOnly": ["wcag2a", "wcag2aa", "wcag21aa", "wcag22aa"]})
    assert not results.violations_count, results.generate_report()
