"""Whatever the desk says is in every catalogue."""

import gettext
import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
TEXTS = {
    "djangojs": ["static/js/desk*.js"],
    "django": [
        "linkweb/review/queries/*.py",
        "linkweb/review/wording.py",
        "linkweb/projects/models.py",
        "templates/review/d*.html",
        "templates/dashboards/home.html",
    ],
}
MARKED = re.compile(r'(?:gettext(?:_lazy)?\(|\b_\(|{% translate )"([^"]+)"')


@pytest.mark.parametrize("language", ["it", "zh_Hans"])
@pytest.mark.parametrize("domain", TEXTS)
def test_the_compiled_catalogue_has_every_text_of_the_desk(language, domain):
    with (ROOT / f"linkweb/locale/{language}/LC_MESSAGES/{domain}.mo").open("rb") as file:
        known = gettext.GNUTranslations(file)._catalog
    sources = [path for pattern in TEXTS[domain] for path in ROOT.glob(pattern)]
    texts = {text for path in sources for text in MARKED.findall(path.read_text("utf-8"))}
    assert len(texts) > 20 and not texts - set(known)
