"""A pair in a page's address. An id may identify a person, so it is named by its rows."""

from collections.abc import Mapping
from typing import Any
from urllib.parse import urlencode

from linkage_core.reading.pair_names import SOURCES
from linkweb.projects.models import Project


def pair_query(project: Project, pair: Mapping[str, Any]) -> str:
    names = ["row_a", "row_b", *(SOURCES if project.has_many_sources else ())]
    return urlencode({name: pair[name] for name in names})
