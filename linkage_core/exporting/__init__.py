"""Links and records, as tables and as files."""

from linkage_core.exporting.csv_text import csv_chunks
from linkage_core.exporting.formats import FORMATS
from linkage_core.exporting.records import (
    clustered_records,
    joined_records,
    stacked_records,
    unique_records,
)
from linkage_core.exporting.splink_labels import splink_labels

__all__ = [
    "FORMATS",
    "clustered_records",
    "csv_chunks",
    "joined_records",
    "splink_labels",
    "stacked_records",
    "unique_records",
]
