"""Whether the intervals that the server publishes hold the true rates of the links that it exports.

    python -m benchmarks.server_coverage [--seeds 10] [--first-seed 0] [--people 2500]

Each seed makes a linkage and a deduplication of generated files, and takes them through the REST
calls. Two clerks who answer by the truth take turns, with rivals on screen. So the default audit is
drawn in its two parts, with refits between. Review has a budget, so that errors are left to count.

The missed-match rate is set against two truths: every missed match, and only those that are among
some record's candidates, which are all that an audit can find.
"""

import argparse
import os
import random
import time
from typing import Any

import django
import numpy as np
import pandas as pd

from linkage_core import Run, synthetic
from linkage_core.base.arrays import pair_keys
from linkage_core.quality.frame import make_frame

RATES = {"fmr": "fmr", "missed": "missed_match_rate", "missed, findable": "missed_match_rate"}
TURN = 25
"""The tasks that one clerk answers before the other goes on."""


def start_server() -> None:
    """In this process, with a home of its own. The jobs are run between the calls."""
    os.environ["DJANGO_SETTINGS_MODULE"] = "tests.settings"
    django.setup()
    from django.core.management import call_command
    from django.test.utils import setup_test_environment

    from linkweb.jobs import watching
    from tests.support.web import answer_worker_queries

    setup_test_environment()
    call_command("migrate", verbosity=0)
    watching.await_end = lambda *_: answer_worker_queries()


def count_findable(run: Run, missed: set[frozenset[str]]) -> int:
    # The generated ids of the first file sort before those of the second.
    keys = run.roster.keys_of(pd.DataFrame(map(sorted, missed), columns=["id_a", "id_b"]))
    tasks = run.evidence.sources.records  # So many that every record is searched.
    frame = make_frame(run.audit_basis, tasks, np.zeros(0, np.int64), 0)
    asked = pair_keys(frame.questions.owner, frame.questions.other)
    return int(np.isin(pair_keys(*frame.groups.owners_first(keys)), asked).sum())


def measure(kind: str, seed: int, options: argparse.Namespace) -> list[dict[str, Any]]:
    from linkweb.projects.models import Project
    from linkweb.runs.loading import round_run
    from linkweb.runs.queries import required_round
    from tests.support.scoring import pair_set
    from tests.support.team import exported, work
    from tests.support.web import api, person, start_project

    if kind == "linkage":
        files = synthetic.two_files(options.people, noise=options.noise, seed=seed)
        tables, truth = [files.a, files.b], pair_set(files.truth)
    else:
        table, pairs = synthetic.one_file(options.people, noise=options.noise, seed=seed)
        tables, truth = [table], pair_set(pairs)
    random.seed(seed)
    lead = person(f"lead-{kind}-{seed}")
    project = start_project(lead, *tables, audited=True, budget=options.budget)
    Project.objects.filter(pk=project.pk).update(seed=seed)
    clerks = [person(f"clerk{n}-{kind}-{seed}", project) for n in range(2)]
    while sum(len(work(clerk, project, truth, TURN)) for clerk in clerks) or work(
        lead, project, truth, mode="adjudication"
    ):
        pass
    links = pair_set(exported(lead, project, "links.csv"))
    right, missed = len(links & truth), truth - links
    findable = count_findable(round_run(required_round(project)), missed)
    true = {
        "fmr": 1 - right / len(links),
        "missed": len(missed) / len(truth),
        "missed, findable": findable / (right + findable),
    }
    quality = lead.get(api(project, "quality/")).json()
    about = {"kind": kind, "seed": seed, "tasks": quality["tasks"], "draws": project.audits.count()}
    return [
        about
        | {"rate": rate, "truth": true[rate]}
        | {name: quality[published][name] for name in ("estimate", "low", "high")}
        for rate, published in RATES.items()
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=10)
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--people", type=int, default=2500)
    parser.add_argument("--noise", type=float, default=3.5)
    parser.add_argument("--budget", type=int, default=60, help="Review verdicts.")
    options = parser.parse_args()
    start_server()
    rows = []
    for seed in range(options.first_seed, options.first_seed + options.seeds):
        for kind in ("linkage", "deduplication"):
            rows += measure(kind, seed, options)
            print(pd.DataFrame(rows[-3:]).round(4).to_string(header=len(rows) == 3, index=False))
    table = pd.DataFrame(rows)
    table["covered"] = table["truth"].between(table["low"] - 1e-12, table["high"] + 1e-12)
    table["error"] = table["estimate"] - table["truth"]
    summary = table.groupby(["kind", "rate"]).agg(
        projects=("seed", "size"),
        covered=("covered", "sum"),
        mean_truth=("truth", "mean"),
        mean_estimate=("estimate", "mean"),
        standard_error=("error", "sem"),
    )
    print(f"\n{summary.round(4).to_string()}\n{time.process_time():.0f} CPU seconds")


if __name__ == "__main__":
    main()
