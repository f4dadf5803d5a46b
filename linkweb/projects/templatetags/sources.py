from typing import Any

from django import template

from linkweb.projects.models import Project
from linkweb.projects.pairs import pair_query

register = template.Library()


@register.filter
def label_of(project: Project, source: str | int) -> str:
    """From the source's letter or its position."""
    return next(x.label for at, x in enumerate(project.sources) if source in (at, x.key))


@register.filter
def address_of(project: Project, pair: Any) -> str:
    return pair_query(project, pair if isinstance(pair, dict) else vars(pair))
