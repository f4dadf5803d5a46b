"""What a release keeps besides its files. A field may be added with a default, never removed."""

from dataclasses import dataclass

from linkage_core.explaining.report import Report


@dataclass(frozen=True)
class Column:
    """A column on which the report compares linked and unlinked records."""

    source: str
    name: str


@dataclass(frozen=True)
class File:
    label: str
    sha256: str
    """Empty once batches have been added."""
    left_out: int
    """The rows that could not be read."""


@dataclass(frozen=True)
class BlockingPass:
    name: str
    pairs: int
    links: int


@dataclass(frozen=True)
class Contents:
    """A reader may see all of it."""

    project: str
    round: int
    software: str
    seed: int
    files: list[File]
    passes: list[BlockingPass]
    review_verdicts: int
    audit_verdicts: int
    double_reviewed: int
    clerks_agreed: float | None
    methods: str
    report: Report
    audit_tasks: int | None = None
    """Those in which the `audit_verdicts` pairs were judged. An audit of pairs has none."""
