"""Whose links they are, where another tool made them."""

from linkage_core.quality.differences import SideBySide


def origin_of(both: SideBySide, is_recalibrated: bool) -> str:
    """A table's columns show its format, but not which program wrote it."""
    table = f"a table in {both.tool}’s format" if both.tool else "a table"
    links = f"{both.theirs:,} links"
    if both.threshold is not None:
        links += f" among {both.pairs:,} pairs, at a {both.scale} threshold of {both.threshold:.6g}"
    cause = "Clerks’ verdicts" + ", and a recalibration of the scores from them," * is_recalibrated
    changes = f"{cause} removed {both.removed:,} of these links and added {both.added:,}."
    return (
        f"The links were made by another tool and imported from {table}, which gave {links}. "
        f"{changes if both.removed or both.added else 'None has been changed.'}"
    )
