from uuid import UUID

from linkweb.jobs.models import Crew, Job


def latest_job(subject: UUID) -> Job | None:
    return Job.objects.filter(subject=subject).order_by("pk").last()


def queues_with_work() -> set[str]:
    kinds = Job.objects.filter(state=Job.State.QUEUED).values_list("kind", flat=True).distinct()
    return {Job(kind=kind).queue for kind in kinds}


def count_helpers() -> int:
    """The workers that take partitions, whether or not they are busy."""
    return sum(Crew.objects.values_list("helpers", flat=True))
