"""The Celery application. Each kind of job has a task of its own name."""

import os

from celery import Celery

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "linkweb.settings")

app = Celery("linkweb")
app.config_from_object("django.conf:settings", namespace="CELERY")
app.autodiscover_tasks()
