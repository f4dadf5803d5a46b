"""What a supervisor does to a project."""

from linkweb.workflow.actions.deleting import delete_project
from linkweb.workflow.actions.method import reuse_weights, set_method
from linkweb.workflow.actions.projects import cancel_job, create_project, retry_job, set_labels
from linkweb.workflow.actions.rereading import replace_file, reread_dataset
from linkweb.workflow.actions.review import (
    apply_thresholds,
    resume_review,
    revert_thresholds,
    set_rules,
    stop_review,
)
from linkweb.workflow.actions.scores import draft_scores, set_scores
from linkweb.workflow.actions.setup import (
    change_spec,
    open_setup,
    save_draft,
    start_project,
)

__all__ = [
    "apply_thresholds",
    "cancel_job",
    "change_spec",
    "create_project",
    "delete_project",
    "draft_scores",
    "open_setup",
    "replace_file",
    "reread_dataset",
    "resume_review",
    "retry_job",
    "reuse_weights",
    "revert_thresholds",
    "save_draft",
    "set_labels",
    "set_method",
    "set_rules",
    "set_scores",
    "start_project",
    "stop_review",
]
