from django.db.models import QuerySet

from linkweb.accounts.models import User
from linkweb.archives.models import Transfer
from linkweb.projects.models import Project


def archive_of(project: Project) -> Transfer | None:
    return _going(Transfer.Direction.OUT).filter(project=project).first()


def imports_of(user: User) -> QuerySet[Transfer]:
    return _going(Transfer.Direction.IN).filter(by=user)


def _going(direction: Transfer.Direction) -> QuerySet[Transfer]:
    return Transfer.objects.select_related("job", "by").filter(direction=direction)
