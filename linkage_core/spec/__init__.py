"""What to compare and block on. Whatever a spec leaves out is chosen from the data."""

from linkage_core.spec.cardinality import (
    CARDINALITIES,
    UNCONSTRAINED,
    Cardinality,
    Exclusive,
    exclusive_sides,
)
from linkage_core.spec.document import Spec
from linkage_core.spec.fields import (
    LACKING,
    ComparisonSpec,
    FieldSpec,
    Kind,
    Part,
    PassSpec,
    SourceColumns,
)
from linkage_core.spec.files import DateOrder, FileSpec
from linkage_core.spec.methods import BoundSpec, ModelSpec, SamplerSpec, WeightSpec
from linkage_core.spec.review import ReviewRules
from linkage_core.spec.rules import ConditionSpec, RuleSpec
from linkage_core.spec.section import Count, Section

__all__ = [
    "CARDINALITIES",
    "LACKING",
    "UNCONSTRAINED",
    "BoundSpec",
    "Cardinality",
    "ComparisonSpec",
    "ConditionSpec",
    "Count",
    "DateOrder",
    "Exclusive",
    "FieldSpec",
    "FileSpec",
    "Kind",
    "ModelSpec",
    "Part",
    "PassSpec",
    "ReviewRules",
    "RuleSpec",
    "SamplerSpec",
    "Section",
    "SourceColumns",
    "Spec",
    "WeightSpec",
    "exclusive_sides",
]
