"""A project with something of everything in it, and what its supervisor can read of it."""

import json
from dataclasses import replace

from django.core.files.base import ContentFile

from linkage_core import synthetic
from tests.support.scoring import pair_set
from tests.support.team import call, send_pairs, set_desk
from tests.support.web import answer, api, ids, lease, person, run_jobs, start_project


def few_people(rows):
    """With few columns too, since the size of a stored model goes by its patterns."""
    files, kept = (
        synthetic.two_files(rows, noise=3),
        ["id", "surname", "given_name", "sex", "birth_date"],
    )
    return replace(files, a=files.a[kept], b=files.b[kept])


FILES = few_people(70)
FIRST_ROWS = 55
TRUTH = pair_set(FILES.truth)


def ok(reply):
    assert reply.status_code < 300, reply.content[:300]
    return reply


def as_file(table, name):
    return ContentFile(table.to_csv(index=False).encode(), name)


def review(clerk, project, tasks):
    """Returns the tasks, which were answered as the generator knows to be right."""
    done = []
    while len(done) < tasks and (task := lease(clerk, project)):
        ok(answer(clerk, task, "match" if ids(task) in TRUTH else "non_match"))
        done.append(task)
    return done


def furnish(lead):
    """Review is under way in it. Its clerks are clerk1 and clerk2."""
    project = start_project(
        lead, FILES.a, FILES.b[:FIRST_ROWS], audited=True, batch_size=4, min_verdicts=1_000
    )
    run_jobs()
    barred = {"source": "b", "ids": ["nobody"], "absent_too": True}
    ok(lead.post(api(project, "erasures/"), barred, format="json"))
    run_jobs()
    ok(lead.get(api(project, "setup/")))
    ok(
        lead.post(
            api(project, "batches/"), {"file": as_file(FILES.b[FIRST_ROWS:], "more.csv"), "to": "b"}
        )
    )
    run_jobs()
    set_desk(
        lead, project, masked_columns=["surname"], test_share=0, double_share=0, audit_share=0.5
    )
    known = FILES.truth.head(2).assign(verdict="match")
    ok(send_pairs(lead, project, "known-pairs/", known, purpose="practice"))
    ok(lead.post(api(project, "audit/"), {"size": 60}))
    run_jobs()
    one, other = (person(name, project) for name in ("clerk1", "clerk2"))
    last = review(one, project, 5)[-1]
    ok(call(one, last, "revision", verdict="unsure", comment="Too little to go on: 不确定"))
    ok(call(other, lease(other, project), "skip"))
    review(other, project, 5)
    id_a, id_b = FILES.truth.iloc[-1][["id_a", "id_b"]]
    override = {"id_a": id_a, "id_b": id_b, "verdict": "non_match", "comment": "Twins."}
    ok(lead.post(api(project, "overrides/"), override))
    run_jobs()
    ok(lead.post(api(project, "analyses/"), {"kind": "candidates"}, format="json"))
    ok(lead.post(api(project, "releases/"), {"name": "First", "columns": ["a.sex"]}, format="json"))
    design = json.dumps({"methods": ["em"]})
    truth = as_file(FILES.truth, "truth.csv")
    ok(lead.post(api(project, "experiments/"), {"design": design, "truth": truth}))
    run_jobs()
    # These stay as they are: a task that is held, and a verdict that no round has seen.
    ok(call(other, lease(other, project), "reveal", name="surname"))
    review(one, project, 1)
    run_jobs()
    project.refresh_from_db()
    return project


def results(client, project):
    """What must be the same wherever the project is. Nothing is refitted for it."""
    found = {
        name: ok(client.get(api(project, name), {"up_to": 0})).getvalue().decode()
        for name in ("links.csv", "verdicts.csv", "audit.csv", "spec.toml")
    }
    for release in ok(client.get(api(project, "releases/"))).json()["results"]:
        found[release["name"]] = release["contents"]
        for name in ("links.csv", "verdicts.csv", "keys.csv?study=x"):
            frozen = ok(client.get(api(project, f"releases/{release['id']}/{name}")))
            found[f"{release['name']} {name}"] = frozen.getvalue().decode()
    return found | {"quality": ok(client.get(api(project, "quality/"))).json()}
