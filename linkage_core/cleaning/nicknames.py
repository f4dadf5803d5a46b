"""Common given names, and the familiar forms of English ones from the nicknames package."""

from functools import cache

from nicknames import NickNamer

OTHER_GIVEN_NAMES = (
    "giuseppe giovanni antonio mario luigi francesco angelo vincenzo pietro salvatore marco paolo "
    "alessandro luca matteo roberto giuseppina giovanna francesca giulia chiara paola lucia elena "
    "jose juan manuel francisco luis carlos javier miguel pedro jorge joao carmen ana isabel pilar "
    "jean pierre michel philippe alain jacques andre marie nathalie isabelle sylvie francoise "
    "hans klaus wolfgang jurgen andreas stefan uwe werner gerhard gunter karl ursula monika petra "
    "sabine renate helga karin ingrid jan piotr krzysztof andrzej tomasz katarzyna lars erik "
    "mohammed muhammad mohamed ahmed ali omar hassan fatima aisha mehmet mustafa "
    "александр сергей владимир андрей алексей дмитрий иван николай елена татьяна ольга наталья анна"
)


@cache
def nickname_pairs() -> frozenset[tuple[str, str]]:
    """(name, nickname) and (nickname, name)."""
    pairs = {(name, nick) for name, nicks in NickNamer().nickname_lookup.items() for nick in nicks}
    return frozenset(pairs | {(nick, name) for name, nick in pairs})


@cache
def given_names() -> frozenset[str]:
    return frozenset(
        [*(name for name, _ in nickname_pairs() if len(name) > 2), *OTHER_GIVEN_NAMES.split()]
    )
