"""Chinese characters as pinyin, in each of the ways that people space and order it."""

import re
from collections.abc import Callable

import pandas as pd
from anyascii import anyascii

HAN = "[\u3400-\u9fff]"
SURNAME_SOUNDS = {
    "曾": "zeng", "单": "shan", "單": "shan", "解": "xie", "仇": "qiu", "区": "ou", "區": "ou",
    "查": "zha", "朴": "piao", "乐": "yue", "樂": "yue", "翟": "zhai", "缪": "miao", "盖": "ge",
    "覃": "qin", "沈": "shen", "秘": "bi", "种": "chong", "召": "shao", "薄": "bo", "柏": "bai",
}  # fmt: skip
"""Characters that are said differently as a surname."""
DOUBLE_SURNAMES = tuple(
    "欧阳 歐陽 司马 司馬 上官 诸葛 諸葛 东方 皇甫 尉迟 公孙 慕容 司徒 夏侯 令狐 宇文 端木".split()  # noqa: SIM905
)


def spaced(value: str) -> str:
    return re.sub(HAN, lambda found: f" {anyascii(found[0])} ", value)


def _as_name(layout: str) -> Callable[[str], str]:
    def spell(name: str) -> str:
        if not re.fullmatch(f"{HAN}{{1,5}}", name):
            return name
        cut = 2 if name.startswith(DOUBLE_SURNAMES) else 1
        surname = SURNAME_SOUNDS.get(name[:cut]) or anyascii(name[:cut])
        return layout.format(surname=surname, given=anyascii(name[cut:]))

    return spell


SPELLINGS: dict[str, Callable[[str], str]] = {
    "": anyascii,
    "as pinyin of surnames": _as_name("{surname}{given}"),
    "as pinyin, surname first": _as_name("{surname} {given}"),
    "as pinyin, given name first": _as_name("{given} {surname}"),
    "as pinyin, syllable by syllable": spaced,
}


def spellings(words: pd.Series) -> dict[str, pd.Series]:
    is_han = words.str.contains(HAN)
    if not is_han.any():
        return {"": words}
    han = words[is_han]
    return {
        name: words.mask(is_han, pd.Series(map(spell, han.tolist()), han.index, dtype="str"))
        for name, spell in SPELLINGS.items()
    }
