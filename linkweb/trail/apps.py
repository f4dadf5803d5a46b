from importlib import import_module

from django.apps import AppConfig
from django.db.models.signals import post_migrate

from linkweb.trail import triggers


class TrailConfig(AppConfig):
    name = "linkweb.trail"

    def ready(self) -> None:
        post_migrate.connect(triggers.install, self)
        import_module("linkweb.trail.receivers")
