"""The `linkclerk` command. What it does not know goes to Django's own commands."""

import os
import sys

import click

from linkweb.cli.demo import demo
from linkweb.cli.link import link
from linkweb.cli.server import adduser, serve, worker
from linkweb.cli.simulate import simulate


@click.group(
    commands=[demo, serve, worker, adduser, link, simulate],
    epilog="Django's commands work too: `linkclerk help` lists them.",
    context_settings={"help_option_names": ["-h", "--help"]},
)
@click.version_option(package_name="linkclerk")
def linkclerk() -> None:
    """Probabilistic record linkage with clerical review."""


def main() -> None:
    os.environ["DJANGO_SETTINGS_MODULE"] = "linkweb.settings"
    command = sys.argv[1] if len(sys.argv) > 1 else "-"
    if command.startswith("-") or command in linkclerk.commands:
        linkclerk()
    else:
        from django.core.management import execute_from_command_line

        execute_from_command_line()
