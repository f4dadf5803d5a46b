from importlib import import_module

from django.apps import AppConfig
from django.db.models.signals import post_migrate

from linkweb.audit import triggers


class AuditConfig(AppConfig):
    name = "linkweb.audit"

    def ready(self) -> None:
        post_migrate.connect(triggers.install, self)
        import_module("linkweb.audit.receivers")
