from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

from linkage_core import Run, summarise
from linkage_core.base.resources import in_parallel
from linkage_core.explaining.finding import count_changes
from linkage_core.linkage.entities.table import Entities
from linkage_core.linkage.storage import (
    save_entities,
    save_first_fit,
    save_model,
    save_plan,
    save_tally,
)
from linkage_core.planning.linkage_plan import LinkagePlan
from linkage_core.reading.record_store import write_links
from linkweb.common.values import plain
from linkweb.projects.models import Project
from linkweb.runs.loading import load_links, round_entities
from linkweb.runs.models import Fit, Round
from linkweb.runs.queries import latest_round
from linkweb.storage.files import store


def store_plan(*, project: Project, plan: LinkagePlan) -> str:
    """Store the plan without its blocking indexes, which are large and quick to make again.

    Its rulebook is stored with the fit.
    """
    lean = replace(plan, passes=(), rulebook=None)
    return store(f"projects/{project.pk}/fits", ".npz", partial(save_plan, lean))


def draft_fit(*, project: Project, run: Run, plan: LinkagePlan | str) -> Fit:
    """Write its files; `plan` may be stored already. The row is returned unsaved."""
    return Fit(
        project=project,
        file=store(f"projects/{project.pk}/fits", ".npz", partial(save_first_fit, run)),
        work_file=plan if isinstance(plan, str) else store_plan(project=project, plan=plan),
        spec=run.spec.to_dict(),
    )


def draft_round(*, fit: Fit, run: Run, last_verdict: int) -> Round:
    """Write its files. The row is returned unsaved, and has no number yet."""
    folder = f"projects/{fit.project_id}"
    before = latest_round(fit.project)
    earlier = load_links(before, ["row_a", "row_b"]) if before else None
    links = run.links(rows=True)
    steps: list[Callable[[], Any]] = [
        partial(summarise, run),
        partial(store, f"{folder}/links", ".parquet", partial(write_links, links)),
        lambda: (0, 0) if earlier is None else count_changes(earlier, links),
    ]
    summary, links_file, (gained, lost) = in_parallel(lambda step: step(), steps)
    return Round(
        project_id=fit.project_id,
        fit=fit,
        rules=run.spec.review.to_dict(),
        last_verdict=last_verdict,
        model_file=store(f"{folder}/models", ".npz", partial(save_model, run.model)),
        tally_file=store(f"{folder}/tallies", ".npz", partial(save_tally, run)),
        links_file=links_file,
        summary=plain(summary),
        links_gained=gained,
        links_lost=lost,
    )


def draft_entities(*, round_: Round, run: Run, earlier: Entities | None) -> Callable[[], None]:
    """Give an unsaved round its entities, with the ids of `earlier`, by default the latest round's.

    The returned step runs under the project's lock, before the round is saved.
    """

    def carry(given: Entities | None) -> Round | None:
        latest = latest_round(round_.fit.project)
        if given is None and latest:
            given = round_entities(latest)
        entities = Entities.of(run.roster, run.link_keys, given)
        folder = f"projects/{round_.project_id}/entities"
        round_.entities_file = store(folder, ".npz", partial(save_entities, entities))
        round_.entities_step = entities.step
        return latest

    before = carry(earlier)

    def catch_up() -> None:
        # A round that was published meanwhile may have given out the same ids to other entities.
        if latest_round(round_.fit.project) != before:
            carry(None)

    return catch_up
