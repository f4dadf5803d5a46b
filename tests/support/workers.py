"""The workers' part, inside the test's own process."""

from django.utils.module_loading import autodiscover_modules

from linkweb.celery import app
from linkweb.jobs.models import Job
from linkweb.runs.models import Inquiry


def answer_inquiries():
    autodiscover_modules("tasks")
    for job in Job.objects.filter(state="queued", subject__in=Inquiry.objects.values("pk")):
        app.tasks[job.kind].run(job.pk, job.attempt)
