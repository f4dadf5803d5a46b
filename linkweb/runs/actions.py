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


def draft_round(
    *, fit: Fit, run: Run, last_verdict: int, link_changes: tuple[int, int] | None = None
) -> Round:
    """Write its files. The row is returned unsaved, and has no number yet.

    Where rows have moved since the latest round, the caller counts the links gained and lost.
    """
    folder = f"projects/{fit.project_id}"
    before = None if link_changes else latest_round(fit.project)
    earlier = load_links(before, ["row_a", "row_b"]) if before else None
    links = run.links(rows=True)
    steps: list[Callable[[], Any]] = [
        partial(summarise, run),
        partial(store, f"{folder}/links", ".parquet", partial(write_links, links)),
        lambda: (link_changes or (0, 0)) if earlier is None else count_changes(earlier, links),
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


def draft_entities(
    *,
    round_: Round,
    run: Run,
    made: tuple[Round, Entities] | None = None,
    restored: Entities | None = None,
) -> Callable[[], None]:
    """Give an unsaved round its entities, which keep the ids that they have in the latest round.

    The caller may have `made` them from a round already. With `restored`, those ids come back.
    The returned step runs under the project's lock, before the round is saved.
    """

    def carry(entities: Entities | None) -> None:
        if entities is None:
            latest = latest_round(round_.fit.project)
            earlier = round_entities(latest) if latest else None
            earlier = earlier.back_to(restored) if earlier and restored else earlier
            entities = Entities.of(run.roster, run.link_keys, earlier)
        folder = f"projects/{round_.project_id}/entities"
        round_.entities_file = store(folder, ".npz", partial(save_entities, entities))
        round_.entities_step = entities.step

    before = latest_round(round_.fit.project)
    carry(made[1] if made and made[0] == before else None)

    def catch_up() -> None:
        # A round that was published meanwhile may have given out the same ids to other entities.
        if latest_round(round_.fit.project) != before:
            carry(None)

    return catch_up
