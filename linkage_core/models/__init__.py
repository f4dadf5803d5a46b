"""The linking methods, all behind the protocol in `protocol.py`. Each is imported when chosen."""

from dataclasses import dataclass
from pkgutil import resolve_name
from typing import TYPE_CHECKING

from linkage_core.errors import InputError

if TYPE_CHECKING:
    from linkage_core.models.protocol import Model


@dataclass(frozen=True)
class Method:
    location: str
    """The model's module within this package, and its class."""
    summary: str


DEFAULT_METHOD = "larsen-rubin"
METHODS = {
    DEFAULT_METHOD: Method(
        "larsen_rubin:LarsenRubin",
        "Several latent class models, blended and corrected by verdicts (Larsen and Rubin)",
    ),
    "bayes": Method(
        "bayesian.fortini:Fortini", "Posterior draws of the links (Fortini and others)"
    ),
    "hierarchical-bayes": Method(
        "bayesian.hierarchical:Hierarchical",
        "Posterior draws, with error rates that vary by block (Ding and Zhou)",
    ),
}


def describe_method(name: str | None) -> Method:
    if (name or DEFAULT_METHOD) not in METHODS:
        raise InputError(f'There is no method "{name}". Choose among {", ".join(METHODS)}.')
    return METHODS[name or DEFAULT_METHOD]


def find_method(name: str | None) -> "type[Model]":
    model: type[Model] = resolve_name(f"{__name__}.{describe_method(name).location}")
    return model
