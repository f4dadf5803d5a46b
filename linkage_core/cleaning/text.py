"""Spelling that carries no evidence: case, accents, punctuation, titles, abbreviations."""

import html
import re
import unicodedata

import pandas as pd
from anyascii import anyascii

ACCENTED_LATIN = re.compile("[\u00c0-\u024f\u1e00-\u1eff\u2018\u2019]+")
TITLES = "mr|mrs|ms|miss|mx|dr|prof|rev|sir|dame|herr|frau|sig|sigra|dott|dottssa|mme|mlle|sra"
COMPANY_SUFFIXES = "ltd|limited|inc|incorporated|llc|llp|plc|corp|corporation|gmbh|srl|spa|pty|bv"
STREET_WORDS = {
    "street": "st", "road": "rd", "avenue": "ave", "av": "ave", "drive": "dr", "lane": "ln",
    "boulevard": "blvd", "place": "pl", "court": "ct", "crescent": "cres", "terrace": "ter",
    "square": "sq", "highway": "hwy", "parkway": "pkwy", "apartment": "apt", "strasse": "str",
    "north": "n", "south": "s", "east": "e", "west": "w",
}  # fmt: skip


def normalise(values: pd.Series, *, transliterate: bool = False) -> pd.Series:
    """Lower-case words with single spaces. Other scripts keep their own characters."""
    unusual = ~values.str.isascii() | values.str.contains("&", regex=False)
    if unusual.any():
        folded = [_fold(value, transliterate) for value in values[unusual]]
        values = values.mask(unusual, pd.Series(folded, values.index[unusual], dtype="str"))
    words = values.str.lower().str.replace("'", "", regex=False)
    return words.str.replace(r"[^\pL\pN\pM]+", " ", regex=True).str.strip()


def _fold(value: str, transliterate: bool) -> str:
    value = unicodedata.normalize("NFKC", html.unescape(value)).casefold()
    if transliterate:
        return anyascii(value)
    return ACCENTED_LATIN.sub(lambda found: anyascii(found[0]), value)


def drop_titles(names: pd.Series) -> pd.Series:
    return names.str.replace(rf"^(?:(?:{TITLES}) )+", "", regex=True)


def drop_company_suffixes(names: pd.Series) -> pd.Series:
    return names.str.replace(rf"(?: (?:{COMPANY_SUFFIXES}))+$|有限公司$", "", regex=True)


def shorten_street_words(addresses: pd.Series) -> pd.Series:
    shortened = [
        " ".join([STREET_WORDS.get(word, word) for word in address.split()])
        for address in addresses.tolist()
    ]
    return pd.Series(shortened, addresses.index, dtype="str")


def without_spaces(values: pd.Series) -> pd.Series:
    return values.str.replace(" ", "", regex=False)
