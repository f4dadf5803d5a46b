from collections.abc import Sequence

import msgspec
from django.db.models import Q, QuerySet

import linkage_core
from linkage_core.planning.profiles import Profile
from linkage_core.record_store import RecordStore
from linkweb.accounts.models import User
from linkweb.datasets.models import Dataset
from linkweb.storage.files import open_stored


def datasets_of(user: User) -> QuerySet[Dataset]:
    """The user's own uploads, and the datasets of the projects that they supervise."""
    supervised = user.memberships.filter(role="supervisor")
    return Dataset.objects.select_related("job").filter(
        Q(owner=user)
        | Q(pk__in=supervised.values("project__dataset_a"))
        | Q(pk__in=supervised.values("project__dataset_b"))
    )


def profile_of(dataset: Dataset) -> Profile | None:
    return msgspec.convert(dataset.profile, Profile) if dataset.profile else None


def load_dataset(dataset: Dataset) -> linkage_core.Dataset:
    with open_stored(dataset.records) as file:
        return RecordStore(file).dataset()


def load_records(dataset: Dataset, rows: Sequence[int]) -> list[dict[str, str]]:
    with open_stored(dataset.records) as file:
        return RecordStore(file).records(rows)
