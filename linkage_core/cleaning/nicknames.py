"""English given names and their familiar forms, from the nicknames package."""

from functools import cache

from nicknames import NickNamer


@cache
def nickname_pairs() -> frozenset[tuple[str, str]]:
    """(name, nickname) and (nickname, name)."""
    pairs = {(name, nick) for name, nicks in NickNamer().nickname_lookup.items() for nick in nicks}
    return frozenset(pairs | {(nick, name) for name, nick in pairs})


@cache
def given_names() -> frozenset[str]:
    return frozenset(name for name, _ in nickname_pairs() if len(name) > 2)
