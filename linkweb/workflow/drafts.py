"""The draft that follows from editing one step of the set-up. `shown` is the completed draft."""

from typing import Any

from linkage_core import InputError, Spec

Rows = list[dict[str, Any]]


def with_fields(draft: Spec, shown: Spec, fields: Rows) -> Spec:
    """Comparisons and passes are chosen afresh, unless every field keeps its name and kind."""
    _require(fields, "field")
    values = draft.to_dict() | {"fields": fields}
    if {(f["name"], f["kind"]) for f in fields} != {(f.name, f.kind) for f in shown.fields}:
        values |= {"comparisons": [], "passes": []}
    return Spec.from_dict(values)


def with_comparisons(
    draft: Spec, shown: Spec, comparisons: Rows | None, passes: Rows | None, options: dict[str, Any]
) -> Spec:
    values = draft.to_dict() | {name: value or None for name, value in options.items()}
    if comparisons is not None:
        _require(comparisons, "comparison")
        names = {comparison["name"] for comparison in comparisons}
        for comparison in comparisons:
            if comparison.get("given"):
                comparison["given"] = [name for name in comparison["given"] if name in names]
        values["comparisons"] = comparisons
    if passes is not None:
        _require(passes, "blocking pass")
        values["passes"] = passes
    if comparisons or passes:
        # They name the fields, which must then stay as they are.
        values["fields"] = shown.to_dict()["fields"]
    return Spec.from_dict(values)


def _require(rows: Rows, what: str) -> None:
    if not rows:
        raise InputError(f"Keep at least one {what}.")
