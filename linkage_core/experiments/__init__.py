"""Run several linkages of the same files, and find out what matters (Belin; Scanu 8.3)."""

from linkage_core.experiments.design import Design
from linkage_core.experiments.ranking import Results
from linkage_core.experiments.trials import compare_methods

__all__ = ["Design", "Results", "compare_methods"]
