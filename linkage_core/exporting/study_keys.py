"""One key for each entity, which differs from study to study and lasts as long as its id."""

import hmac
from collections.abc import Iterable, Iterator

import pandas as pd

from linkage_core.base.errors import refusal

KEY_BYTES = 12


def cohort_of(tables: Iterable[pd.DataFrame], source: str) -> pd.Index:
    """The entities that have a record in this source. The tables are parts of an entity table."""
    letters, own = set[str](), []
    for table in tables:
        letters.update(table["source"].unique())
        own.append(table.loc[table["source"] == source, "entity"])
    if source not in letters:
        raise refusal("cohort_unknown", source=source[:40], letters=sorted(letters))
    return pd.Index(pd.concat(own).unique())


def study_keys(
    tables: Iterable[pd.DataFrame], secret: bytes, study: str, cohort: pd.Index | None = None
) -> Iterator[pd.DataFrame]:
    """`source`, `id` and `key`. Without the secret, no key leads to an id or to another study's."""
    keyed = hmac.new(hmac.digest(secret, study.encode(), "sha256"), digestmod="sha256")

    def key_of(entity: str) -> str:
        (own := keyed.copy()).update(entity.encode())
        return own.hexdigest()[: 2 * KEY_BYTES]

    for table in tables:
        if cohort is not None:
            table = table[cohort.get_indexer(pd.Index(table["entity"])) >= 0]
        # The letter keeps a spreadsheet from reading a key such as 12e34 as a number.
        keys = [f"k{key_of(entity)}" for entity in table["entity"].tolist()]
        yield table[["source", "id"]].assign(key=pd.array(keys, dtype="str"))
