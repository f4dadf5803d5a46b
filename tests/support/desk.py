"""A clerk at the desk, in a browser."""

from playwright.sync_api import expect


def answer_shown(page, truth):
    """Answer the task on screen correctly, by keyboard. `truth` holds frozensets of two ids."""
    count = int(page.locator("#answered").inner_text())
    expect(page.locator("[data-verdict=unsure]")).to_be_enabled(timeout=90_000)
    page.wait_for_timeout(400)
    pair = frozenset(page.locator(side).inner_text() for side in ("#id-a", "#id-b"))
    page.keyboard.press("m" if pair in truth else "n")
    expect(page.locator("#answered")).to_have_text(str(count + 1))
    page.wait_for_timeout(300)
