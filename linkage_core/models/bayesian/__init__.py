"""The methods that draw whole configurations of links from their posterior."""

from linkage_core.models.bayesian.report import PosteriorReport, describe_posterior, posterior_mode
from linkage_core.models.bayesian.sampled import Sampled

__all__ = ["PosteriorReport", "Sampled", "describe_posterior", "posterior_mode"]
