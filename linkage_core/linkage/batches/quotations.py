"""Find the values of erased records where people or messages have quoted them."""

import re
from collections.abc import Iterable
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from linkage_core.base.texts import as_arrow
from linkage_core.linkage.batches.forgetting import LEFT_OUT

UNSPACED = "\u3040-\u9fff\uac00-\ud7af"
"""Scripts that are written without spaces. Each of their characters counts as a word."""
WORD = re.compile(f"[{UNSPACED}]|[^\\W_{UNSPACED}]+")
SHORTEST = 3
LISTS_OF_VALUES = ("missing", "recode", "recode_b", "nicknames")


def _plain(text: str) -> str:
    return " ".join(word.lower() for word in WORD.findall(text))


def _all_plain(values: pd.Series) -> Any:
    """As `_plain`, for a whole column."""
    texts = pc.utf8_lower(pc.unique(as_arrow(values)))
    texts = pc.replace_substring_regex(texts, f"([{UNSPACED}])", r" \1 ")
    return pc.utf8_trim_whitespace(pc.replace_substring_regex(texts, r"[^\pL\pN]+", " "))


def unshared_terms(values: Iterable[str], others: Iterable[pd.Series]) -> list[str]:
    """Those of these values, and of their words, that none of the `others` has."""
    whole = set(map(_plain, values))
    terms = {x for value in whole for x in (value, *value.split()) if len(x) >= SHORTEST}
    for column in others if terms else ():
        texts = _all_plain(column)
        for found in (texts, pc.list_flatten(pc.split_pattern(texts, " "))):
            shared = found.filter(pc.is_in(found, pa.array(list(terms), found.type)))
            terms.difference_update(pc.unique(shared).to_pylist())
    return sorted(terms)


class Quotations:
    def __init__(self, terms: Iterable[str]) -> None:
        """`terms` are from `unshared_terms`. Case and punctuation make no difference."""
        self._terms = set(terms)
        self._lengths = sorted({term.count(" ") + 1 for term in self._terms}, reverse=True)

    def blanked(self, text: str) -> str:
        found = list(WORD.finditer(text))
        words, parts, kept, at = [x[0].lower() for x in found], [], 0, 0
        while at < len(words):
            fitting = (n for n in self._lengths if at + n <= len(words))
            if n := next((n for n in fitting if " ".join(words[at : at + n]) in self._terms), 0):
                parts += [text[kept : found[at].start()], LEFT_OUT]
                kept = found[at + n - 1].end()
            at += n or 1
        return "".join([*parts, text[kept:]])

    def blanked_under(self, value: Any, *keys: str) -> Any:
        """For JSON: the texts that are anywhere below one of these keys, or without keys all."""
        if isinstance(value, dict):
            return {
                name: self.blanked_under(each, *(() if name in keys else keys))
                for name, each in value.items()
            }
        if isinstance(value, list):
            return [self.blanked_under(each, *keys) for each in value]
        return self.blanked(value) if isinstance(value, str) and not keys else value

    def spec_without(self, spec: Any) -> Any:
        """For a spec as JSON. Lists of values lose the entry, and a rule's value is blanked."""
        if isinstance(spec, list | tuple):
            return [*map(self.spec_without, spec)]
        if not isinstance(spec, dict):
            return spec
        cleaned = {name: self.spec_without(each) for name, each in spec.items()}
        for name, each in cleaned.items():
            if name in LISTS_OF_VALUES and isinstance(each, list):
                cleaned[name] = [entry for entry in each if not self._is_term(entry)]
            elif name == "value" and isinstance(each, str) and self._is_term(each):
                cleaned[name] = LEFT_OUT
        return cleaned

    def _is_term(self, entry: str | list[str]) -> bool:
        return any(_plain(x) in self._terms for x in ([entry] if isinstance(entry, str) else entry))
