"""Send a batch to a running server, as a scheduler does."""

import json
import time
from collections import defaultdict
from collections.abc import Iterator
from typing import Any
from urllib.parse import urlsplit
from uuid import UUID

import click

from linkweb.cli.places import SOURCE, Place, as_file

FAILED, WAITING, UNREACHABLE, UNFINISHED = 1, 3, 4, 5
"""Exit statuses. Click gives 2 to a wrong command line."""
UNDER_WAY = ("previewing", "adding", "taking_back")
REQUEST_SECONDS = 600
LONGEST_PAUSE = 5
LONGEST_OUTAGE = 120
"""In seconds. A server that is restarted meanwhile goes on with the batch."""

Batch = dict[str, Any]


class Ended(click.ClickException):
    def __init__(self, message: str, status: int) -> None:
        super().__init__(message)
        self.exit_code = status  # type: ignore[misc]


class Server:
    def __init__(self, address: str, token: str) -> None:
        try:
            parts = urlsplit(address)
            is_valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
        except ValueError:
            is_valid = False
        if not is_valid or parts.username or parts.query or parts.fragment:
            raise click.UsageError("Give the server as an address such as https://link.example.")
        if not (token.isascii() and token.isprintable() and token):
            raise click.UsageError("That is no API token. `linkclerk token` prints one.")
        self.address, self._token = address.rstrip("/"), token

    def call(self, method: str, path: str, **body: Any) -> tuple[Batch, int]:
        import requests

        try:
            reply = requests.request(
                method,
                f"{self.address}/api/v1/{path}",
                auth=self._sign,
                timeout=REQUEST_SECONDS,
                allow_redirects=False,
                **body,
            )
        except requests.RequestException as error:
            # Its text may quote the request.
            why = type(error).__name__
            raise Ended(f"{self.address} cannot be reached ({why}).", UNREACHABLE) from None
        try:
            content = json.loads(reply.text.replace(self._token, "…"))
        except ValueError:
            content = None
        code = reply.status_code
        if code == 413:
            raise Ended("The file is larger than the server or its proxy takes.", FAILED)
        if not isinstance(content, dict) or code >= 500 or (code < 400 and "status" not in content):
            raise Ended(f"{self.address} answered {code}, and not as linkclerk does.", UNREACHABLE)
        if code >= 400:
            reasons = " ".join(_reasons(content))
            raise Ended(f"The server refused ({code}). {reasons}", FAILED)
        return content, code

    def _sign(self, request: Any) -> Any:
        request.headers["Authorization"] = f"Token {self._token}"
        return request


def _reasons(refusal: dict[str, Any]) -> Iterator[str]:
    for name, why in refusal.items():
        text = " ".join(map(str, why)) if isinstance(why, list) else str(why)
        yield text if name == "detail" else f"{name}: {text}"


def _settings(_context: Any, _option: Any, given: tuple[str, ...]) -> dict[str, str]:
    if any("=" not in each for each in given):
        raise click.BadParameter("Write it as NAME=VALUE.")
    return {name: value for name, _, value in (each.partition("=") for each in given)}


@click.command(
    epilog="Exit status: 0 applied, or only previewed as asked; 1 refused or failed; 2 a wrong "
    "command line; 3 it waits for a supervisor; 4 no server answers; 5 not done in time."
)
@click.argument("project", type=click.UUID)
@click.argument("file", type=SOURCE)
@click.option("--to", help="The source: a, b, c and so on. A deduplication needs none.")
@click.option(
    "--mode",
    type=click.Choice(["add", "update", "replace", "delete"]),
    default="add",
    show_default=True,
)
@click.option("--server", envvar="LINKCLERK_SERVER", show_envvar=True, required=True)
@click.option(
    "--token",
    envvar="LINKCLERK_TOKEN",
    show_envvar=True,
    required=True,
    help="A supervisor's. Other users of the machine can read an option, so prefer the variable.",
)
@click.option("--preview", is_flag=True, help="Show the changes, and leave it to a supervisor.")
@click.option(
    "--most-deleted",
    type=click.FloatRange(0, 1),
    help="The share of a source that a replace may delete unasked.  [default: 0.1]",
)
@click.option(
    "--set",
    "settings",
    multiple=True,
    metavar="NAME=VALUE",
    callback=_settings,
    help="Any other setting of POST batches/, such as id_prefix=march- or sheet=April.",
)
@click.option("--timeout", type=click.FloatRange(0), default=3600, show_default=True, help="In s.")
@click.option("--json", "as_json", is_flag=True, help="Print the batch as REST gives it.")
def batch(
    project: UUID,
    file: Place,
    server: str,
    token: str,
    settings: dict[str, str],
    timeout: float,
    as_json: bool,
    **terms: Any,
) -> None:
    """Send FILE to a server as a batch for the PROJECT with that id, and wait for the result."""
    remote, path = Server(server, token.strip()), f"projects/{project}/batches/"
    file = as_file(file)
    with file.open("rb") as content:
        upload = {"file": (file.name, content)}
        sent, code = remote.call("POST", path, files=upload, data=terms | settings)
    if code == 200:
        click.echo(f"{file.name} was sent before, and is not applied again.", err=True)
    path += f"{sent['id']}/"
    sent = _awaited(remote, path, sent, timeout)
    for line in [json.dumps(sent)] if as_json else _in_words(sent):
        click.echo(line)
    page = f"{remote.address}/{path}"
    if sent["status"] in UNDER_WAY:
        raise Ended(f"The batch is not done yet. The server goes on with it: {page}", UNFINISHED)
    if sent["status"] == "waiting" and not terms["preview"]:
        raise Ended(f"Nothing is applied until a supervisor has looked at {page}", WAITING)
    if sent["status"] not in ("added", "waiting"):
        raise Ended(sent["error"] or "The batch has been taken back.", FAILED)


def _awaited(remote: Server, path: str, sent: Batch, seconds: float) -> Batch:
    started = heard = time.monotonic()
    while sent["status"] in UNDER_WAY and (waited := time.monotonic() - started) < seconds:
        time.sleep(min(0.1 + waited / 10, LONGEST_PAUSE, seconds - waited))
        try:
            sent, heard = remote.call("GET", path)[0], time.monotonic()
        except Ended as error:
            if error.exit_code != UNREACHABLE or time.monotonic() - heard > LONGEST_OUTAGE:
                raise
    return sent


def _in_words(sent: Batch) -> Iterator[str]:
    yield f"{sent['name']}: {sent['status'].replace('_', ' ')} (batch {sent['id']})"
    if changes := sent["changes"]:
        # A batch of release 0.1.0 lacks some of the counts.
        changes = defaultdict(int, changes)
        yield _records(changes["records"], changes, changes["skipped"])
        made = changes["new_links"] + changes["stored_links_gained"]
        yield f"Links: {made:,} made, {changes['stored_links_lost']:,} undone"
        yield f"Stored records in another entity: {changes['moved_records']:,}"
        yield f"Verdicts outdated: {changes['outdated_verdicts']:,}"
        yield f"Doubts for the clerks: {changes['doubts']:,}"
        yield from changes["notes"]
    elif preview := sent["preview"]:
        yield _records(preview["counts"]["new"], preview["counts"], preview["counts"]["unchanged"])
        yield f"Verdicts outdated: {preview['outdated_verdicts']:,}"
        yield from filter(None, [*preview["notes"], preview["caution"]])


def _records(new: int, counts: dict[str, Any], unchanged: int) -> str:
    changed, deleted = counts["changed"], counts["deleted"]
    return f"Records: {new:,} new, {changed:,} changed, {deleted:,} deleted, {unchanged:,} the same"


COMMANDS = [batch]
