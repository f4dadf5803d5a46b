"""Which column of another tool's table holds what."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import pandas as pd

from linkage_core.base.errors import refusal

SCORES = {
    "probability": "match_probability posterior probability prob match_prob link_score "
    "confidence_score confidence",
    "weight": "match_weight weight total_weight",
    "score": "score match_score similarity",
}
"""The usual headers. A `score` is a probability if it lies from 0 to 1, and else a weight."""
CLUSTERS = "cluster_id dedupe_ids cluster entity_id entity"
SOURCES = "source_dataset source_file source"
SIDES = [("{}_l", "{}_r"), ("{}_a", "{}_b"), ("{}_1", "{}_2"), ("{}1", "{}2")]
SIDES += [("{}_left", "{}_right"), ("left_{}", "right_{}"), ("l_{}", "r_{}"), ("a_{}", "b_{}")]
SIDES += [("{}_x", "{}_y")]
IDS = ["unique_id", "id", "record_id", "rec_id"]
ROLES = ["id_a", "id_b", "row_a", "row_b", "source_a", "source_b", "cluster", "id", "source"]
ROLES += SCORES
NONE = "none"
TOOLS = {
    "Splink": {"match_probability", "match_weight", "source_dataset", "source_dataset_l"},
    "fastLink": {"inds_a", "posterior", "dedupe_ids"},
    "dedupe": {"link_score", "confidence_score", "source_file"},
}
LONE_COLUMN = "dfb_match_names_dfb"
"""What fastLink's getMatches calls the second file's column, if the first lacks only that one."""


@dataclass(frozen=True)
class Layout:
    columns: dict[str, str]
    """The header for each of the ROLES that the table has."""
    tool: str
    key: str
    """The column of the records that its ids may be from, such as unique_id for unique_id_l."""

    @property
    def score(self) -> str | None:
        """The role of the column with the scores."""
        return next((role for role in SCORES if role in self.columns), None)


def simplified(header: str) -> str:
    return re.sub(r"[\W_]+", "_", header.casefold()).strip("_")


def recognise(
    table: pd.DataFrame, name: str, id_columns: Sequence[str | None], given: Mapping[str, str]
) -> Layout:
    """`id_columns` are those of the files. The `given` roles stand, and the rest are looked for."""
    headers = {simplified(header): header for header in reversed(table.columns)}

    def first(wanted: Iterable[str]) -> str | None:
        return next((headers[each] for each in wanted if each in headers), None)

    def both(stems: Iterable[str]) -> tuple[str, str, str] | None:
        named = ((x, a.format(x), b.format(x)) for x in stems for a, b in SIDES)
        found = ((x, headers[a], headers[b]) for x, a, b in named if {a, b} <= headers.keys())
        return next(found, None)

    columns = _checked(given, table, headers, name)
    own, key = [simplified(each or "") for each in id_columns], ""
    ids = [*filter(None, own), *IDS]
    if not columns.keys() & {"id_a", "id_b", "row_a", "row_b", "cluster"}:
        if sides := both(ids):
            key, columns["id_a"], columns["id_b"] = sides
        elif sides := both(["inds"]):
            _, columns["row_a"], columns["row_b"] = sides
        elif cluster := first(CLUSTERS.split()):
            columns["cluster"] = cluster
        elif len(set(own)) == len(own) == 2 and all(own):
            found = {"id_a": first(own[:1]), "id_b": first([own[1], LONE_COLUMN])}
            columns |= {role: header for role, header in found.items() if header}
    if "cluster" in columns:
        found = {"id": first(ids), "source": first(SOURCES.split())}
        columns = {role: header for role, header in found.items() if header} | columns
        key = simplified(columns.get("id", ""))
    elif not any({f"{x}_a", f"{x}_b"} <= columns.keys() for x in ("id", "row")):
        code = "scores_lack_second_id" if "posterior" in headers else "scores_unrecognised"
        raise refusal(code, file=name, columns=table.columns[:30])
    elif sides := both(SOURCES.split()):
        columns = {"source_a": sides[1], "source_b": sides[2]} | columns
    if not given.keys() & SCORES.keys():
        # Beside a cluster id stand the record's own values, and one of them may be its weight.
        usual = {"probability": SCORES["probability"]} if "cluster" in columns else SCORES
        scores = ((role, first(names.split())) for role, names in usual.items())
        columns |= dict([(role, header) for role, header in scores if header][:1])
    tool = next((tool for tool, marks in TOOLS.items() if marks & headers.keys()), "")
    return Layout(columns, tool, key)


def _checked(
    given: Mapping[str, str], table: pd.DataFrame, headers: Mapping[str, str], name: str
) -> dict[str, str]:
    columns = {}
    for role, header in given.items():
        if role not in ROLES:
            raise refusal("scores_role_unknown", role=role, known=ROLES)
        if found := header if header in table.columns else headers.get(simplified(header)):
            columns[role] = found
        elif header != NONE or role not in SCORES:
            raise refusal(
                "scores_column_absent", file=name, name=header, columns=table.columns[:30]
            )
    return columns


def parse_roles(text: str) -> dict[str, str]:
    """From "id_a=left, id_b=right, probability=p"."""
    parts = [each.partition("=") for each in text.split(",") if each.strip()]
    for role, _, header in parts:
        if role.strip() not in ROLES or not header.strip():
            raise refusal("scores_role_unknown", role=role.strip(), known=ROLES)
    return {role.strip(): header.strip() for role, _, header in parts}


def written_roles(columns: Mapping[str, str]) -> str:
    return ", ".join(f"{role}={header}" for role, header in columns.items())


def parse_names(text: str) -> list[str]:
    return [each.strip() for each in text.split(",") if each.strip()]
