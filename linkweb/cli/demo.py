import os
import secrets
import tempfile
import time
from typing import TYPE_CHECKING

import click

from linkweb.cli.server import port_option, serving, warm_meanwhile
from linkweb.cli.starting import start_django
from linkweb.jobs.queues import QUEUES

if TYPE_CHECKING:
    import pandas as pd

    from linkage_core.synthetic import Generated

PEOPLE = 5_000
IGNORED = (
    *("DATABASE_URL", "CELERY_BROKER_URL", "LINKCLERK_S3_URL", "LINKCLERK_HTTPS"),
    *("LINKCLERK_PROXIES", "LINKCLERK_REQUIRE_TOTP", "LINKCLERK_OIDC_ISSUER"),
)


@click.command()
@port_option
def demo(port: int) -> None:
    """Try linkclerk on two made-up person files. Nothing is kept afterwards."""
    warm_meanwhile()
    # Windows keeps the files of the database while a thread still has them open.
    with tempfile.TemporaryDirectory(prefix="linkclerk-demo-", ignore_cleanup_errors=True) as home:
        # The demo never touches a real installation, whatever the environment points to.
        for name in IGNORED:
            os.environ.pop(name, None)
        os.environ["LINKCLERK_HOME"] = home
        start_django()
        with serving("127.0.0.1", port, QUEUES) as server:
            click.echo("Making up two files and linking them. The first time takes a minute.")
            passwords = _set_up()
            click.echo(f"\nOpen http://127.0.0.1:{server.effective_port}/ and log in as\n")
            for name, password in passwords.items():
                click.echo(f"  {name:<12}password: {password}")
            click.echo("\nCtrl-C ends the demo and deletes its data.")


def _set_up() -> dict[str, str]:
    from django.core.files.base import ContentFile

    from linkage_core import Spec, synthetic
    from linkweb.accounts.actions.people import add_user
    from linkweb.datasets.actions import upload_dataset
    from linkweb.projects.actions import set_member
    from linkweb.projects.models import Project
    from linkweb.review.actions.importing import add_known_pairs
    from linkweb.runs.queries import current_job, project_status
    from linkweb.workflow.actions import create_project

    passwords = {name: secrets.token_urlsafe(12) for name in ("supervisor", "clerk")}
    supervisor = add_user(username="supervisor", password=passwords["supervisor"], admin=True)
    add_user(username="clerk", password=passwords["clerk"])
    files = synthetic.two_files(PEOPLE)
    a, b = (
        upload_dataset(
            file=ContentFile(table.to_csv(index=False).encode(), name),
            id_column="id",
            by=supervisor,
        )
        for name, table in (("census.csv", files.a), ("register.csv", files.b))
    )
    project = create_project(
        name="Census and register", datasets=[a, b], spec=Spec(), by=supervisor
    )
    set_member(project=project, username="clerk", role="clerk")
    while project_status(project := Project.objects.get(pk=project.pk)) == "fitting":
        time.sleep(0.3)
    if (job := current_job(project)) and job.error:
        raise click.ClickException(job.error)
    add_known_pairs(project=project, pairs=practice_pairs(files), purpose="practice")
    return passwords


def practice_pairs(files: "Generated") -> "pd.DataFrame":
    """Matches with a changed surname, and namesakes, in turn."""
    import pandas as pd

    a, b = files.a.add_suffix("_a"), files.b.add_suffix("_b")
    same = files.truth.merge(a).merge(b)
    changed = same[same["surname_a"] != same["surname_b"]].assign(
        verdict="match", explanation="The surnames differ, but this is one person."
    )
    named = a[(a["given_name_a"] != "") & (a["surname_a"] != "")]
    alike = named.merge(
        b, left_on=["given_name_a", "surname_a"], right_on=["given_name_b", "surname_b"]
    )
    namesakes = alike[~alike["id_a"].isin(files.truth["id_a"])].assign(
        verdict="non_match", explanation="Two people can share a name. Look at the other fields."
    )
    kinds = [pairs.head(3).reset_index(drop=True) for pairs in (changed, namesakes)]
    return pd.concat(kinds).sort_index(kind="stable", ignore_index=True)


COMMANDS = [demo]
