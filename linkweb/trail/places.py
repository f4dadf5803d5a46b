"""A record's place, such as b7, the seventh of the second file. An id may identify a person.

A deleted record leaves its place vacant, so that an event names the same record for good.
"""

from bisect import bisect_right
from collections.abc import Iterable

import numpy as np

from linkage_core import InputError
from linkage_core.spec.letters import LETTERS
from linkweb.datasets.queries import vacated_places
from linkweb.projects.models import Project

PLACE = r"[a-z][1-9][0-9]{0,9}"


def places(project: Project, records: Iterable[tuple[int, int]]) -> list[str]:
    """From the source and the row of each record, both counted from 0."""
    return list(dict.fromkeys(_place(project, source, row) for source, row in records))


def _place(project: Project, source: int, row: int) -> str:
    vacated = vacated_places(project.datasets[source].vacated_file)
    passed = bisect_right(range(len(vacated)), row, key=lambda at: vacated[at] - at)
    return f"{LETTERS[source]}{row + passed + 1}"


def source_and_row(project: Project, place: str) -> tuple[int, int]:
    source, number = LETTERS.index(place[0]), int(place[1:]) - 1
    if source >= len(project.datasets):
        raise InputError(f"This project has no source {place[0]}.")
    vacated = vacated_places(project.datasets[source].vacated_file)
    if number in vacated:
        raise InputError(f"The record {place} has been deleted.")
    return source, number - int(np.searchsorted(vacated, number))
