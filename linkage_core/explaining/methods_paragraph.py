"""The methods of a linkage in one paragraph, to paste into a publication."""

from collections.abc import Sequence

import numpy as np

from linkage_core.explaining.report import Report
from linkage_core.explaining.targets import Estimate
from linkage_core.linkage.run import Run
from linkage_core.models import DEFAULT_METHOD, METHODS

AUDIT_SENTENCE = (
    "Error rates were estimated from a random sample that clerks judged without seeing the "
    "decisions. They leave out any matches whose records have too little in common to be found."
)
NO_AUDIT_SENTENCE = "No audit was made, so the error rates are the model’s own and may be too low."


def methods_paragraph(run: Run, report: Report, software: str) -> str:
    """It names fields and counts, and never a value or a rule."""
    sources = _listed(
        [f"{each.label} ({_count(each.records, 'record')})" for each in report.sources]
    )
    task = "searched {} for duplicates" if len(report.sources) == 1 else "linked {}"
    fields = _listed(list(dict.fromkeys(each.field for each in run.evidence.comparisons)))
    method = run.spec.method or DEFAULT_METHOD
    shares = _listed(
        [f"{each.linked:,} ({each.share:.1%}) of {each.label}" for each in report.sources]
    )
    sentences = [
        f"We {task.format(sources)} by probabilistic record linkage, using {software}.",
        f"Records were cleaned and compared on {fields}.",
        f"Blocking in {_count(len(run.spec.passes), 'pass', 'passes')} gave "
        f"{_count(report.candidate_pairs, 'candidate pair')}.",
        f"Match probabilities were estimated by the method “{method}”: "
        f"{METHODS[method].summary[0].lower()}{METHODS[method].summary[1:]}.",
        _constraint(run, [each.label for each in report.sources]),
        f"We also applied {_count(len(run.spec.rules), 'deterministic rule')}."
        * bool(run.spec.rules),
        _review(run),
    ]
    if run.imported:
        sentences = [
            f"We {task.format(sources)}.",
            report.origin,
            f"We reviewed and audited the links with {software}, which compared the records on "
            f"{fields} to choose the doubtful pairs and to search for missed matches.",
            f"Clerical review gave {_count(run.tally.given, 'verdict')}.",
        ]
    sentences += [
        f"This gave {_count(report.links, 'link')}, and the linked records were {shares}.",
        AUDIT_SENTENCE if report.is_audited else NO_AUDIT_SENTENCE,
        f"The false match rate (false links among all links) was {_rate(report.fmr.rate, report)}, "
        f"the missed-match rate (missed matches among all matches) "
        f"{_rate(report.missed_match_rate.rate, report)}, and the false non-match rate (missed "
        f"matches among all pairs not linked) {_rate(report.fnr, report)}.",
    ]
    return " ".join(filter(None, sentences))


def _constraint(run: Run, labels: Sequence[str]) -> str:
    sources = run.evidence.sources
    if sources.is_clustered:
        free = [label for label, within in zip(labels, sources.within, strict=True) if not within]
        return "Linked records were grouped into clusters, and every pair within one is a link." + (
            f" No cluster could hold two records of {_listed(free, 'or')}." * bool(free)
        )
    if all(sources.exclusive):
        return "Each record could be linked to at most one other."
    if any(sources.exclusive):
        single, other = labels if sources.exclusive[0] else labels[::-1]
        return f"A record of {single} could have one link, and a record of {other} several."
    return "A record could be linked to several others."


def _review(run: Run) -> str:
    band = run.decisions.band
    uncertain = (
        f"Pairs with a match probability from {_percent(band.low)} to {_percent(band.high, 4)} "
        "counted as uncertain"
    )
    if not run.tally.given:
        return f"{uncertain}; none was reviewed, and they were decided by the model."
    return f"{uncertain}. Clerical review gave {_count(run.tally.given, 'verdict')}."


def _rate(rate: Estimate, report: Report) -> str:
    interval = f" (95% interval {_percent(rate.low)} to {_percent(rate.high)})"
    return _percent(rate.estimate) + interval * report.is_audited


def _percent(share: float, digits: int = 2) -> str:
    if 0 < share < 1e-10:
        return "<0.00000001%"
    return np.format_float_positional(share * 100, digits, fractional=False, trim="-") + "%"


def _count(number: int, one: str, many: str = "") -> str:
    return f"{number:,} {one if number == 1 else many or one + 's'}"


def _listed(names: Sequence[str], joint: str = "and") -> str:
    return f" {joint} ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))
