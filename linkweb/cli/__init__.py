"""The `linkclerk` command. What it does not know goes to Django's own commands."""

import io
import os
import pkgutil
import sys
from importlib import import_module

import click

from linkweb.cli.starting import start_django

OPEN_FILES = 4096


def _commands() -> list[click.Command]:
    """Each module of this package lists its own. They import nothing heavy until they run."""
    modules = [import_module(f"{__name__}.{m.name}") for m in pkgutil.iter_modules(__path__)]
    return [command for module in modules for command in getattr(module, "COMMANDS", ())]


@click.group(
    commands=_commands(),
    epilog="Django's commands work too: `linkclerk help` lists them.",
    context_settings={"help_option_names": ["-h", "--help"]},
)
@click.version_option(package_name="linkclerk")
def linkclerk() -> None:
    """Probabilistic record linkage with clerical review."""


def _suit_the_system() -> None:
    if sys.platform == "win32":
        # Output to a file or a pipe would be in a code page that lacks most letters.
        for stream in (sys.stdout, sys.stderr):
            if isinstance(stream, io.TextIOWrapper):
                stream.reconfigure(encoding="utf-8", errors=stream.errors)
    else:
        import resource

        # macOS allows 256 open files, and each connection and each memory map takes one.
        now, most = resource.getrlimit(resource.RLIMIT_NOFILE)
        if 0 <= now < OPEN_FILES:
            wanted = OPEN_FILES if most == resource.RLIM_INFINITY else min(OPEN_FILES, most)
            resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, most))


def main() -> None:
    _suit_the_system()
    os.environ["DJANGO_SETTINGS_MODULE"] = "linkweb.settings"
    command = sys.argv[1] if len(sys.argv) > 1 else "-"
    if command.startswith("-") or command in linkclerk.commands:
        linkclerk()
    else:
        from django.core.management import execute_from_command_line

        try:
            start_django(migrate=False)
        except click.ClickException as error:
            sys.exit(f"Error: {error.message}")
        execute_from_command_line()
