"""Accounts, for whoever runs the server: the first administrator, and one who is locked out."""

from typing import TYPE_CHECKING

import click

from linkweb.cli.common import refusals_as_errors
from linkweb.cli.starting import start_django

if TYPE_CHECKING:
    from linkweb.accounts.models import User


@click.command()
@click.argument("name")
@click.option("--admin", is_flag=True, help="Let this user manage accounts and create projects.")
@click.option("--creates-projects", is_flag=True, help="Let this user create projects.")
@click.option("--token", is_flag=True, help="Ask no password, and print an API token.")
def adduser(name: str, admin: bool, creates_projects: bool, token: bool) -> None:
    """Add a user."""
    start_django()

    from linkweb.accounts.actions.people import add_user

    password = None if token else _ask_password()
    with refusals_as_errors():
        user = add_user(
            username=name, password=password, admin=admin, creates_projects=creates_projects
        )
    click.echo(f"Added {name}.")
    if not user.may_create_projects:
        click.echo("They can join projects. An administrator can let them create some, in People.")
    if token:
        _print_token(user, None)


@click.command()
@click.argument("name")
def changepassword(name: str) -> None:
    """Give a user a new password, which ends their sessions."""
    user = _user(name)
    from linkweb.accounts.actions.credentials import set_password

    with refusals_as_errors():
        set_password(user=user, password=_ask_password())
    click.echo(f"Changed the password of {name}.")


@click.command()
@click.argument("name")
@click.option("--days", type=int, help="Default: LINKCLERK_TOKEN_DAYS, which is also the most.")
def token(name: str, days: int | None) -> None:
    """Print a new API token for a user."""
    _print_token(_user(name), days)


@click.command()
@click.argument("name")
@click.option("--reset-two-step", is_flag=True, help="Also let them log in without a code.")
def unlock(name: str, reset_two_step: bool) -> None:
    """Forget a user's wrong passwords and codes."""
    user = _user(name)
    from linkweb.accounts.actions import people, totp

    people.unlock(user=user)
    if reset_two_step:
        totp.remove_totp(user=user)
    click.echo(f"{name} can try again now.")


@click.command()
@click.argument("name")
def invite(name: str) -> None:
    """Print an invitation at which a user chooses a new password."""
    user = _user(name)
    from django.conf import settings

    from linkweb.accounts.actions.people import invite_again

    scheme = "https" if settings.BEHIND_HTTPS else "http"
    server = f"{scheme}://{next(iter(settings.HOSTS), '127.0.0.1:8000')}"
    address = server + invite_again(user=user)
    click.echo(f"Open this within three days, with your own port if that differs: {address}")


def _ask_password() -> str:
    return str(
        click.prompt(
            "Password, of 12 characters or more", hide_input=True, confirmation_prompt=True
        )
    )


def _user(name: str) -> "User":
    start_django()
    from linkweb.accounts.queries import people

    if user := people().filter(username=name, is_active=True).first():
        return user
    raise click.ClickException(f'There is no user "{name}", or the account is switched off.')


def _print_token(user: "User", days: int | None) -> None:
    from django.conf import settings

    from linkweb.accounts.actions.tokens import issue_token

    with refusals_as_errors():
        secret = issue_token(user=user, days=days)
    click.echo(f"API token for {days or settings.TOKEN_DAYS} days, shown only now: {secret}")


COMMANDS = [adduser, changepassword, token, unlock, invite]
