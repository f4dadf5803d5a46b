"""What an erasure has to do, and what it says that it did."""

from dataclasses import dataclass, field
from uuid import UUID


@dataclass
class Order:
    """It quotes ids and values, so it is deleted together with their other copies."""

    lineages: list[str]
    digests: list[int]
    ids: list[str] = field(default_factory=list)
    """For an erasure from the ledger, those with the digests that a worker has found."""
    only: UUID | None = None
    """A project, if the others of these lineages are not concerned."""
    uploads: list[UUID] = field(default_factory=list)
    """Datasets that were read from another part of the same file. They only lose their upload."""
    terms: list[str] | None = None
    """The values that no other record has. They are noted before any copy is changed."""
    rounds: dict[UUID, list[int]] = field(default_factory=dict)
    """For each project, the rounds in which it has lost the records."""


@dataclass
class Receipt:
    ids: int = 0
    """No batch can bring these back."""
    records: int = 0
    """Those of them that the source still had."""
    other_projects: int = 0
    """On the same file. The records are erased from them too."""
    copies_left: int = 0
    """Other uploads of the same file, which are not this supervisor's or have other ids."""
    uploads: int = 0
    verdicts: int = 0
    comments: int = 0
    releases: int = 0
    analyses: int = 0
    batches_to_send_again: int = 0
    archives: int = 0
    beyond_reach: list[str] = field(default_factory=list)
    """Where copies may remain that linkclerk cannot remove."""
