"""Probabilistic record linkage with clerical review. Files and values in, frozen values out."""

from linkage_core.errors import InputError
from linkage_core.growing.registry import Registry
from linkage_core.pipeline import link
from linkage_core.reading import Dataset, read_dataset
from linkage_core.run import Run
from linkage_core.simulation import simulate
from linkage_core.spec import FileSpec, ReviewRules, Spec
from linkage_core.summary import Summary, summarise

__all__ = [
    "Dataset",
    "FileSpec",
    "InputError",
    "Registry",
    "ReviewRules",
    "Run",
    "Spec",
    "Summary",
    "link",
    "read_dataset",
    "simulate",
    "summarise",
]
