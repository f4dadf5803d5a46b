import pandas as pd
from playwright.sync_api import expect

from linkage_core import synthetic
from tests.support.analysing import with_income
from tests.support.browsing import log_in
from tests.support.servers import wait_for


def test_a_supervisor_runs_a_regression_and_downloads_it(site, open_page):
    site.add_user("analyst")
    api = site.client("analysts-script")
    path = api.create_project(*with_income(synthetic.two_files(400, noise=3)))
    api.post(f"{path}members/", json={"username": "analyst", "role": "supervisor"})
    wait_for(lambda: api.get(path).json()["status"] != "fitting")
    page = log_in(open_page(), f"{site.url}/{path}", "analyst")
    page.get_by_role("link", name="Analysis").click()
    page.get_by_label("Outcome").select_option("b.income")
    page.get_by_role("group", name="Predictors", exact=True).get_by_label("schooling").check()
    page.get_by_role("button", name="Run").click()
    with page.expect_download() as download:
        page.get_by_role("link", name="Download").click()
    expect(page.get_by_role("rowheader", name="Lahiri–Larsen")).to_have_count(2)
    slopes = pd.read_csv(download.value.path()).query("term == 'schooling'")
    assert slopes["estimate"].between(1.8, 2.6).all()
