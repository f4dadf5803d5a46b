"""A clerk at the desk, in a browser."""

from playwright.sync_api import expect

from tests.support.servers import PASSWORD


def accept_invitation(page, url):
    page.goto(url)
    for field in page.locator("[type=password]").all():
        field.fill(PASSWORD)
    page.get_by_role("button", name="Save and log in").click()
    page.get_by_role("button", name="Log out").wait_for()
    return page


def look(page):
    """Wait for a task, and for as long as the desk takes a look to last. Returns its ids."""
    page.locator("[data-verdict=unsure]").wait_for()
    page.wait_for_timeout(350)
    return page.locator("#pair .record-id").all_inner_texts()


def answer_shown(page, truth):
    """Answer the task on screen by keyboard, and return its ids.

    `truth` holds frozensets of two ids.
    """
    first, *others = look(page)
    count = int(page.locator("#answered").inner_text())
    matches = [n for n, other in enumerate(others, 1) if frozenset((first, other)) in truth]
    if page.locator("#answers [aria-pressed]").count():
        for key in [*map(str, matches), "m" if matches else "n"]:
            page.keyboard.press(key)
    elif page.locator("#desk").get_attribute("data-layout") == "rivals":
        page.keyboard.press(str(matches[0]) if matches else "n")
    else:
        page.keyboard.press("m" if len(matches) == len(others) else "n")
    expect(page.locator("#answered")).to_have_text(str(count + 1))
    return {first, *others}
