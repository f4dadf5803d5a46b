"""Django is loaded only once a command that needs the database runs."""

import tempfile

import click


def start_django(*, migrate: bool = True) -> None:
    import django
    from django.conf import settings
    from django.core.exceptions import ImproperlyConfigured
    from django.core.management import call_command
    from django.db import OperationalError

    try:
        django.setup()
    except ImproperlyConfigured as error:
        raise click.ClickException(str(error)) from error
    # The web server spools uploads to temporary files, which belong in the private data folder.
    tempfile.tempdir = str(settings.FILE_UPLOAD_TEMP_DIR)
    try:
        if migrate:
            call_command("migrate", verbosity=0)
    except OperationalError as error:
        raise click.ClickException(f"The database cannot be opened: {error}") from error


def check_store() -> None:
    from django.conf import settings
    from django.core.files.storage import default_storage

    try:
        if settings.FILES_ARE_REMOTE:
            default_storage.prepare()  # type: ignore[attr-defined]
    except OSError as error:
        raise click.ClickException(
            f"The bucket cannot be opened: {error.strerror}. Check LINKCLERK_S3_URL, "
            "LINKCLERK_S3_KEY and LINKCLERK_S3_SECRET."
        ) from error
