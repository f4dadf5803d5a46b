"""A linkage at one moment: the evidence, the model and the verdicts in force."""

import dataclasses
from dataclasses import dataclass
from functools import cached_property

import msgspec
import numpy as np
import pandas as pd

from linkage_core.deciding.decisions import Decisions, decide
from linkage_core.evidence import Evidence
from linkage_core.models.protocol import Model, Scores
from linkage_core.quality.assessment import Quality, assess, draw_audit
from linkage_core.review.selection import choose_pairs
from linkage_core.review.stopping import StopReason, stop_reason
from linkage_core.review.tally import Tally, count_verdicts
from linkage_core.roster import Roster
from linkage_core.spec import ReviewRules, Spec


@dataclass(frozen=True, eq=False, repr=False)
class Run:
    spec: Spec
    """Complete: with the seed, it repeats this run."""
    seed: int
    notes: tuple[str, ...]
    """What the automatic set-up chose or left out, and anything that calls for care."""
    roster: Roster
    evidence: Evidence
    first_model: Model
    model: Model
    tally: Tally

    @cached_property
    def scores(self) -> Scores:
        return self.model.score(self.evidence)

    @cached_property
    def decisions(self) -> Decisions:
        cardinality = self.spec.cardinality or "many-to-many"
        return decide(self.evidence, self.scores, self.tally, cardinality, self.spec.review)

    def links(self, *, rows: bool = False) -> pd.DataFrame:
        """id_a, id_b, probability and decision. In a deduplication, every pair within a cluster.

        With `rows`, also each record's position in its file, as row_a and row_b.
        """
        resolution = self.decisions.resolution
        links = self.roster.pairs(resolution.link_keys).assign(
            probability=resolution.probability[resolution.link_questions],
            decision=self.link_decisions(),
        )
        links = links.iloc[np.argsort(resolution.link_keys)].reset_index(drop=True)
        return links if rows else links.drop(columns=["row_a", "row_b"])

    def link_decisions(self) -> pd.Series:
        """How each link was decided: `automatic`, `clerk`, or `provisional` while uncertain."""
        decisions = self.decisions
        kinds = (decisions.is_ruled + 2 * decisions.is_uncertain)[
            decisions.resolution.link_questions
        ]
        return pd.Series(pd.Index(["automatic", "clerk", "provisional"])[kinds])

    def review_batch(self, size: int) -> pd.DataFrame:
        """The pairs most worth a verdict, best first: id_a, id_b, row_a and row_b."""
        going_on = len(self.tally.votes) < self.spec.review.min_verdicts
        rng = np.random.default_rng([self.seed, len(self.tally.keys)])
        keys = choose_pairs(
            self.evidence,
            self.decisions,
            self.scores.spread,
            max(size, 0),
            rng,
            beyond_band=going_on,
        )
        return self.roster.pairs(keys)

    def refit(self, verdicts: pd.DataFrame, rules: ReviewRules | None = None) -> "Run":
        """A new run from every verdict in force, oldest first: id_a, id_b and verdict.

        It starts from the first fit, so a verdict that is left out leaves no trace.
        """
        tally = count_verdicts(verdicts, self.roster)
        return dataclasses.replace(
            self,
            spec=msgspec.structs.replace(self.spec, review=rules or self.spec.review),
            model=self.first_model.refit(self.evidence, tally.labels(self.evidence.keys)),
            tally=tally,
        )

    @property
    def stop_reason(self) -> StopReason | None:
        reason = stop_reason(self.tally.votes, self.decisions.work_left, self.spec.review)
        return reason or ("band_empty" if self.review_batch(1).empty else None)

    @property
    def finished(self) -> bool:
        return self.stop_reason is not None

    def audit_sample(self, size: int, seed: int = 0) -> pd.DataFrame:
        """A random sample of at most `size` links and non-links, for clerks to judge."""
        return draw_audit(self, size, seed)

    def quality(self, audit: pd.DataFrame | None = None) -> Quality:
        """The error rates of `links()`, from an audit sample with a `verdict` column.

        Without one they are the model's own estimates, and say so.
        """
        return assess(self, audit)
