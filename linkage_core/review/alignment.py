"""Which letters of two values have no counterpart in the other."""

import re
import unicodedata
from collections import Counter
from dataclasses import dataclass
from itertools import groupby

from rapidfuzz.distance import OSA, Levenshtein, Postfix, Prefix

LONGEST_ALIGNED = 1_000
ALIKE = 0.5
"""Words less similar than this are marked whole: stray shared letters would only distract."""
WORD = re.compile(r"[^\s.,;:/()'\"’_-]+")
LATIN_ACCENTS = re.compile("[\u0300-\u036f]")


@dataclass(frozen=True)
class Segment:
    text: str
    differs: bool


def plain(text: str) -> str:
    """Without case and accents."""
    bare = LATIN_ACCENTS.sub("", unicodedata.normalize("NFKD", text.casefold()))
    return unicodedata.normalize("NFC", bare)


def words(text: str) -> list[str]:
    return WORD.findall(plain(text))


def one_slip(a: str, b: str) -> tuple[list[bool], list[bool]] | None:
    """Where a single typing error, even on a space, is all that differs."""
    one, other = ([plain(letter) for letter in text[:LONGEST_ALIGNED]] for text in (a, b))
    if max(len(a), len(b)) > LONGEST_ALIGNED or OSA.distance(one, other) != 1:
        return None
    start = Prefix.similarity(one, other)
    end = Postfix.similarity(one[start:], other[start:])
    in_a, in_b = ([start <= n < len(text) - end for n in range(len(text))] for text in (a, b))
    return in_a, in_b


def align(a: str, b: str) -> tuple[list[bool], list[bool]]:
    """Words pair off in any order, likest first, and then their letters are aligned."""
    found = [list(WORD.finditer(text[:LONGEST_ALIGNED])) for text in (a, b)]
    marks = [[n >= LONGEST_ALIGNED for n in range(len(text))] for text in (a, b)]
    for side in (0, 1):
        for word in found[side]:
            marks[side][word.start() : word.end()] = [True] * len(word[0])
    of_a, of_b = ([[plain(letter) for letter in word[0]] for word in side] for side in found)
    likest = sorted(
        (-similarity, abs(i - j), i, j)
        for i, one in enumerate(of_a)
        for j, other in enumerate(of_b)
        if (similarity := Levenshtein.normalized_similarity(one, other)) >= ALIKE
    )
    free_a, free_b = set(range(len(of_a))), set(range(len(of_b)))
    for _, _, i, j in likest:
        if i not in free_a or j not in free_b:
            continue
        free_a.remove(i)
        free_b.remove(j)
        for block in Levenshtein.editops(of_a[i], of_b[j]).as_matching_blocks():
            for side, at in enumerate(
                [found[0][i].start() + block.a, found[1][j].start() + block.b]
            ):
                marks[side][at : at + block.size] = [False] * block.size
    return marks[0], marks[1]


def excuse(text: str, marks: list[bool], cleaned: str, other: str) -> list[bool]:
    """Unmark the words that cleaning makes equal, such as Street and St, or drops, such as Mr."""
    unmatched = Counter(cleaned.split()) - Counter(other.split())
    if not unmatched.keys() <= set(words(text)):
        return marks
    marks = list(marks)
    for word in WORD.finditer(text[:LONGEST_ALIGNED]):
        if plain(word[0]) not in unmatched:
            marks[word.start() : word.end()] = [False] * len(word[0])
    return marks


def segments(text: str, marks: list[bool]) -> list[Segment]:
    """A vowel sign or an accent is never cut off from its letter."""
    marks, letter = list(marks), 0
    for at, character in enumerate(text):
        if not unicodedata.category(character).startswith("M"):
            letter = at
        elif marks[at] or marks[letter]:
            marks[letter : at + 1] = [True] * (at + 1 - letter)
    runs = groupby(zip(text, marks, strict=True), key=lambda item: item[1])
    return [Segment("".join(character for character, _ in run), mark) for mark, run in runs]


def whole(text: str, differs: bool = False) -> list[Segment]:
    return [Segment(text, differs)] if text else []
