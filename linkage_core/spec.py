"""What to compare and block on. Whatever a spec leaves out is chosen from the data."""

from collections import Counter
from typing import Annotated, Any, Literal, Self, get_args

import msgspec
import tomlkit

from linkage_core.errors import InputError

Cardinality = Literal["one-to-one", "many-to-one", "one-to-many", "many-to-many"]
CARDINALITIES: tuple[Cardinality, ...] = get_args(Cardinality)

Kind = Literal[
    "person_name",
    "name",
    "date",
    "date_part",
    "address",
    "postcode",
    "phone",
    "email",
    "identifier",
    "category",
    "number",
    "text",
]

DateOrder = Literal["day-first", "month-first", "year-first"]
Part = Literal[
    "first word",
    "last word",
    "all but the last word",
    "all but the first word",
    "middle words",
    "before the comma",
    "after the comma",
    "year",
    "month",
    "day",
]

Share = Annotated[float, msgspec.Meta(ge=0, le=1)]
Probability = Annotated[float, msgspec.Meta(gt=0, lt=1)]
Bits = Annotated[float, msgspec.Meta(ge=-200, le=200)]
Count = Annotated[int, msgspec.Meta(ge=1, le=10**12)]


def exclusive_sides(cardinality: str | None) -> tuple[bool, bool]:
    """Whether a record of A, and whether a record of B, has at most one match."""
    of_a, of_b = (cardinality or "many-to-many").split("-to-")
    return of_b == "one", of_a == "one"


class Section(msgspec.Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    @classmethod
    def from_dict(cls, values: object) -> Self:
        try:
            return msgspec.convert(values, cls)
        except msgspec.ValidationError as error:
            raise InputError(f"The settings are not valid: {error}.") from error

    def to_dict(self) -> dict[str, Any]:
        values: dict[str, Any] = msgspec.json.decode(msgspec.json.encode(self))
        return {key: value for key, value in values.items() if value != {}}


class FileSpec(Section, frozen=True):
    """How to read a file. What is left out is worked out from the file."""

    id_column: str | None = None
    """Empty for row numbers."""
    encoding: str | None = None
    separator: str | None = None
    header_row: Annotated[int, msgspec.Meta(ge=0, le=100_000)] | None = None
    """Counted from 1, empty rows included. 0 when the file has no header."""
    sheet: str | None = None
    member: str | None = None
    """The file to take from a zip archive."""
    date_order: DateOrder | None = None
    pad_rows: bool = False
    """Take a row with too few values to lack its last ones."""

    def __post_init__(self) -> None:
        if self.separator not in (None, "tab", "space") and (
            len(self.separator or "") != 1 or self.separator in ('"', "\r", "\n", "\0")
        ):
            raise InputError('The separator must be one character, "tab" or "space"')
        try:
            "".encode(self.encoding or "utf-8")
        except (LookupError, ValueError) as error:
            raise InputError(
                f'There is no encoding "{self.encoding}". Use a name such as utf-8 or windows-1250'
            ) from error

    def changed(self, **given: object) -> Self:
        """With those settings changed that are not None."""
        return self.from_dict(self.to_dict() | {k: v for k, v in given.items() if v is not None})


class FieldSpec(Section, frozen=True):
    """One thing known about a record, and the columns that hold it. Several are joined."""

    name: str
    kind: Kind
    a: Annotated[tuple[str, ...], msgspec.Meta(min_length=1)]
    b: tuple[str, ...] = ()
    """The columns of the second file, where their names differ."""
    missing: tuple[str, ...] = ()
    """Placeholders that stand for no value."""
    transliterate: bool = False
    part_a: Part | None = None
    """The part to take of the first file's value, as when a full name meets a surname."""
    part_b: Part | None = None
    recode_b: tuple[tuple[str, str], ...] = ()
    """Values of the second file, each with the first file's way of writing it."""

    def columns(self, side: int) -> tuple[str, ...]:
        return (self.b or self.a) if side else self.a

    def part(self, side: int) -> Part | None:
        return self.part_b if side else self.part_a


class ComparisonSpec(Section, frozen=True):
    """Levels of agreement on a field, best first. A pair takes the first level that holds."""

    name: str
    field: str
    levels: Annotated[tuple[str, ...], msgspec.Meta(min_length=1, max_length=30)]
    frequencies: bool = True
    """Split exact agreement by how common the value is."""
    swaps_with: str | None = None
    """The field that the level `swapped` looks in."""
    given: Annotated[tuple[str, ...], msgspec.Meta(max_length=3)] | None = None
    """Comparisons that this one moves with. It then counts only for what it adds to them."""


class PassSpec(Section, frozen=True):
    """Pairs that agree on every key, or each record's nearest neighbours on those fields."""

    keys: Annotated[tuple[str, ...], msgspec.Meta(min_length=1)]
    neighbours: Annotated[int, msgspec.Meta(ge=1, le=200)] | None = None

    def __str__(self) -> str:
        if self.neighbours:
            return f"{self.neighbours} nearest on {', '.join(self.keys)}"
        return " + ".join(self.keys)


class ReviewRules(Section, frozen=True):
    """Which pairs are uncertain, and when review ends."""

    target_fmr: Share = 0.001
    target_missed_match_rate: Share = 0.001
    band_low: Annotated[float, msgspec.Meta(ge=0, le=0.5)] = 0.1
    band_high: Annotated[float, msgspec.Meta(ge=0.5, le=1)] = 0.9
    batch_size: Count = 20
    stop_rate: Share = 0.05
    stop_window: Count = 100
    budget: Annotated[int, msgspec.Meta(ge=0, le=10**12)] | None = None
    min_verdicts: Annotated[int, msgspec.Meta(ge=0, le=10**12)] = 0
    """Until this many verdicts are in, only the budget ends review."""
    band_is_fixed: bool = False
    """The targets then only judge the result, and do not widen the band."""
    rule: Literal["probability", "fellegi-sunter", "threshold"] = "probability"
    """What sets the two thresholds: the band and the targets, μ and λ, or two match weights."""
    mu: Share | None = None
    lambda_: Share | None = None
    upper_weight: Bits | None = None
    lower_weight: Bits | None = None
    """Without it there is one threshold, and no pair is uncertain."""
    assignment: Literal["competition", "jaro"] = "competition"
    successive_passes: bool = False
    """Each blocking pass sees only the records that the earlier ones have left unlinked."""
    transitive: bool = False
    """Between two files linked many-to-many, records that share a partner share them all."""
    order: Literal["expected-errors", "around-the-cut"] = "expected-errors"

    def __post_init__(self) -> None:
        if self.rule == "fellegi-sunter" and None in (self.mu, self.lambda_):
            raise InputError("The Fellegi–Sunter rule needs both mu and lambda_")
        if self.rule != "threshold":
            return
        if self.upper_weight is None:
            raise InputError("The threshold rule needs upper_weight")
        if self.lower_weight is not None and self.lower_weight > self.upper_weight:
            raise InputError("lower_weight is above upper_weight; swap them")


class WeightSpec(Section, frozen=True):
    """What is known of one level. `exact` stands for exact agreement on any value."""

    comparison: str
    level: str = "exact"
    m: Probability | None = None
    u: Probability | None = None
    bits: Bits | None = None
    """For `fixed-weights`, in place of m and u."""


class BoundSpec(Section, frozen=True):
    """Limits on how often a comparison agrees."""

    comparison: str
    least_m: Probability | None = None
    most_u: Probability | None = None


Terms = Annotated[
    tuple[Annotated[tuple[str, ...], msgspec.Meta(min_length=2)], ...], msgspec.Meta(max_length=60)
]


class ModelSpec(Section, frozen=True):
    """Each option belongs to the methods that list it in `models.METHODS`."""

    choice: Literal["default", "kullback-leibler"] = "default"
    overlap: Probability | None = None
    """For that choice: the share of the smaller file that is believed to have a match."""
    competition: bool = True
    """Pairs that share a record compete while the model is fitted, and not only afterwards."""
    one_place: bool = True
    """Under independence, comparisons that move with an address are left out."""
    m_from: Literal["model", "labelled"] = "model"
    u_from: Literal["model", "labelled", "random"] = "model"
    classes: Annotated[int, msgspec.Meta(ge=2, le=8)] = 2
    match_interactions: Terms | None = None
    non_match_interactions: Terms | None = None
    frequencies: Literal["fellegi-sunter", "winkler"] = "fellegi-sunter"
    errors: Literal["correlated", "hit-miss", "measurement-error"] = "correlated"
    match_above: Bits | None = None
    non_match_below: Bits | None = None
    weights: tuple[WeightSpec, ...] = ()
    bounds: tuple[BoundSpec, ...] = ()

    def __post_init__(self) -> None:
        above, below = self.match_above, self.non_match_below
        if above is not None and below is not None and below > above:
            raise InputError("non_match_below is above match_above; swap them")
        levels = Counter((row.comparison, row.level) for row in self.weights)
        for (comparison, level), count in levels.items():
            rows = [row for row in self.weights if row.comparison == comparison]
            if count > 1:
                raise InputError(f'The level "{level}" of "{comparison}" is given {count} times')
            if max(sum(row.m or 0 for row in rows), sum(row.u or 0 for row in rows)) > 1.001:
                raise InputError(f'The m or the u of "{comparison}" add up to more than 1')


class SamplerSpec(Section, frozen=True):
    """For the methods `bayes` and `hierarchical-bayes`."""

    chains: Annotated[int, msgspec.Meta(ge=2, le=16)] = 4
    draws: Annotated[int, msgspec.Meta(ge=10, le=100_000)] = 250
    """The sweeps that are kept of each chain."""
    burn_in: Annotated[int, msgspec.Meta(ge=0, le=100_000)] = 100
    block_field: str | None = None
    """The field whose values are the hierarchical model's blocks."""
    match_share: Annotated[float, msgspec.Meta(gt=0, lt=1)] | None = None
    """For `bayes`: ξ, the share of the smaller file that has a match. Left out, it is learnt."""
    patterns: Literal["by-comparison", "joint"] = "by-comparison"
    """For `bayes`: a Dirichlet prior on each comparison, or one on whole patterns of agreement."""
    theta: Annotated[float, msgspec.Meta(ge=1.01, le=20)] = 2.0
    """For joint patterns: each agreement makes one θ times likelier among matches, a priori."""
    phi: Annotated[float, msgspec.Meta(ge=-20, le=40)] | None = None
    """For joint patterns: φ, by default half the number of comparisons."""


class Spec(Section, frozen=True):
    cardinality: Cardinality | None = None
    method: str | None = None
    pair_budget: Count | None = None
    kept_pairs: Count | None = None
    """Keep only the passes that lose the fewest matches within this many pairs (Kelley)."""
    file_a: FileSpec = FileSpec()
    file_b: FileSpec = FileSpec()
    review: ReviewRules = ReviewRules()
    model: ModelSpec = ModelSpec()
    sampler: SamplerSpec = SamplerSpec()
    fields: tuple[FieldSpec, ...] = ()
    comparisons: tuple[ComparisonSpec, ...] = ()
    passes: Annotated[tuple[PassSpec, ...], msgspec.Meta(max_length=60)] = ()

    def __post_init__(self) -> None:
        for what, parts in (("field", self.fields), ("comparison", self.comparisons)):
            for name, count in Counter(part.name for part in parts).items():
                if count > 1:
                    raise InputError(f'{count} {what}s are named "{name}"; rename one')

    @classmethod
    def from_toml(cls, text: str | bytes) -> Self:
        try:
            text = text.decode("utf-8-sig") if isinstance(text, bytes) else text
            return msgspec.toml.decode(text, type=cls)
        except (msgspec.DecodeError, UnicodeDecodeError) as error:
            raise InputError(f"The spec is not valid: {error}.") from error

    def overridden(self, **given: str | None) -> Self:
        """With those settings changed that are not empty."""
        return self.from_dict(
            self.to_dict() | {name: value for name, value in given.items() if value}
        )

    def to_toml(self) -> str:
        parts = ["# A linkclerk spec. Whatever is left out is chosen from the data.\n"]
        values = self.to_dict()
        parts.append(tomlkit.dumps({k: v for k, v in values.items() if k not in _HEADINGS}))
        parts += [
            f"# {heading}\n\n{tomlkit.dumps({key: values[key]})}"
            for key, heading in _HEADINGS.items()
            if key in values
        ]
        return "\n".join(filter(None, parts))


_HEADINGS = {
    "file_a": "How the first file is read.",
    "file_b": "How the second file is read.",
    "review": "Which pairs go to clerks, and when review ends.",
    "model": "The method's options.",
    "sampler": "How the Bayesian methods draw.",
    "fields": "Fields: the columns of the first file (a) and the second (b), and what they hold.",
    "comparisons": "Comparisons: a pair takes the first level that holds, so the best comes first.",
    "passes": "Blocking passes: a pair is compared if any one pass finds it.",
}
