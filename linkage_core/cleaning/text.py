"""Spelling that carries no evidence: case, accents, punctuation, titles, abbreviations."""

import html
import re
import unicodedata
from collections.abc import Callable
from functools import lru_cache, partial

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from anyascii import anyascii

from linkage_core.base.texts import TEXT, as_arrow, as_series, text_bytes
from linkage_core.cleaning.chinese import HAN
from linkage_core.cleaning.patterns import has_byte, is_ascii, replaced
from linkage_core.cleaning.respelling import respelled

ACCENTED_LATIN = re.compile("[\u00c0-\u024f\u02bb\u02bc\u1e00-\u1eff\u2018\u2019]+")
UNSEEN = re.compile(
    "[\u00ad\u0300-\u036f\u0640\u064b-\u0652\u200b-\u200f\u202a-\u202e\u2060\ufeff]"
)
"""Loose accents, and characters without width."""
WITHIN_CHINESE = re.compile(f" (?<={HAN} ) *(?={HAN})")
MAY_BE_GARBLED = (
    "[\x80-\xbfÂÃ×÷ŒœƒЂ\u02b0-\u02ff\u0384\u0385\u2000-\u2bff\uf8ff\ufffd]|[^\x01-\x7f][À-ÞĀ-žҐ]"
)
"""What ftfy mends has one of these symbols and letters, or an odd letter after another."""
OTHER_DIGIT = re.compile(r"[^\D0-9]")
SAME_LETTERS = str.maketrans("ёάέήίόύώϊϋأإآىیةک", "еαεηιουωιυاااييهك") | {
    katakana: katakana - 0x60 for katakana in range(0x30A1, 0x30F7)
}
"""Optional accents, the variants of Arabic letters, and katakana as hiragana."""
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
    texts = as_arrow(values)
    if has_byte(texts, "&"):
        texts = _mended(texts, pc.match_substring(texts, "&"), html.unescape)
    if (unusual := _unusual(texts)) is not None:
        if not unicodedata.is_normalized("NFKC", whole := _whole(texts.filter(unusual))):
            texts = _mended(texts, unusual, _composed)
            whole = _composed(whole)
        if " " in whole and re.search(HAN, whole):
            is_spaced = pc.match_substring_regex(texts, f"{HAN} +{HAN}")
            texts = _mended(texts, is_spaced, partial(WITHIN_CHINESE.sub, ""))
    return as_series(respelled(texts, _in_latin if transliterate else _folded), values.index)


def compatible(values: pd.Series) -> pd.Series:
    """With other scripts' digits, odd spaces and the like as their plain forms."""
    if (unusual := _unusual(texts := as_arrow(values))) is None:
        return values
    whole = _whole(own := texts.filter(unusual))
    is_plain = unicodedata.is_normalized("NFKC", whole) and not OTHER_DIGIT.search(whole)
    if is_plain and own.equals(pc.utf8_trim_whitespace(own)):
        return values
    plain = [
        OTHER_DIGIT.sub(lambda found: str(int(found[0])), _composed(value))
        for value in own.to_pylist()
    ]
    trimmed = pc.utf8_trim_whitespace(pa.array(plain, TEXT))
    return as_series(pc.replace_with_mask(texts, unusual, trimmed), values.index)


def decoded_again(values: pd.Series) -> pd.Series:
    """Text that an earlier program decoded wrongly, such as SuÃ¡rez, as it was meant."""
    if (unusual := _unusual(texts := as_arrow(values))) is None:
        return values
    suspects = pc.match_substring_regex(texts.filter(unusual), MAY_BE_GARBLED)
    if not suspects.true_count:
        return values
    from ftfy import fix_encoding  # Slow to import, and often not needed.

    where = pc.replace_with_mask(unusual, unusual, suspects)
    return as_series(_mended(texts, where, fix_encoding), values.index)


def _unusual(texts: pa.LargeStringArray) -> pa.BooleanArray | None:
    """Which go beyond ASCII, if any does."""
    return None if is_ascii(texts) else pc.invert(pc.string_is_ascii(texts))


def _whole(texts: pa.LargeStringArray) -> str:
    return str(text_bytes(texts)[0].data, "utf-8")


def _mended(
    texts: pa.LargeStringArray, where: pa.BooleanArray, mend: Callable[[str], str]
) -> pa.LargeStringArray:
    mended = pa.array([*map(mend, texts.filter(where).to_pylist())], TEXT)
    return pc.replace_with_mask(texts, where, mended) if len(mended) else texts


_composed = partial(unicodedata.normalize, "NFKC")


@lru_cache(2**16)
def _folded(character: str, transliterate: bool = False) -> str:
    """What one character of composed text becomes."""
    text = UNSEEN.sub("", character.casefold()).translate(SAME_LETTERS)
    text = anyascii(text) if transliterate else ACCENTED_LATIN.sub(lambda x: anyascii(x[0]), text)
    if unicodedata.category(character) == "Cn":
        # Arrow may know a later version of Unicode than Python does.
        words = pc.replace_substring_regex(pc.utf8_lower(text), r"[^\pL\pN\pM']", " ")
        return str(words).replace("'", "")
    letters = text.lower().replace("'", "")
    return "".join(x if unicodedata.category(x)[0] in "LNM" else " " for x in letters)


_in_latin = partial(_folded, transliterate=True)


def drop_titles(names: pd.Series) -> pd.Series:
    return replaced(names, rf"^(?:(?:{TITLES}|baby girl|baby boy) )+", "")


def drop_company_suffixes(names: pd.Series) -> pd.Series:
    return replaced(names, rf"(?:(?: (?:{COMPANY_SUFFIXES}))+|有限公司)$", "")


def shorten_street_words(addresses: pd.Series) -> pd.Series:
    lists = pc.split_pattern(as_arrow(addresses), " ")
    long, short = pa.array(STREET_WORDS.keys(), TEXT), pa.array(STREET_WORDS.values(), TEXT)
    words = pc.coalesce(short.take(pc.index_in(lists.values, long)), lists.values)
    joined = pc.binary_join(pa.ListArray.from_arrays(lists.offsets, words), pa.scalar(" ", TEXT))
    return as_series(joined, addresses.index)


def with_unit_words(addresses: pd.Series) -> pd.Series:
    """A # after the street stands for "apt", and would be lost with the punctuation."""
    if not has_byte(as_arrow(addresses), "#"):
        return addresses
    named = addresses.str.replace(r"(?i)(flat|apt|unit|suite|ste|room)\.? ?#", r"\1 ", regex=True)
    return named.str.replace("(.)#", r"\1 apt ", regex=True)


def mailboxes(addresses: pd.Series) -> pd.Series:
    """E-mail addresses without their plus-tags and dots, which seldom tell two people apart."""
    return addresses.str.replace(r"\+[^@]*@", "@", regex=True).str.replace(".", "", regex=False)
