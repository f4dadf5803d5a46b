import pandas as pd
from django.db.models import Max

from linkweb.projects.models import Project
from linkweb.verdicts.models import Purpose


def verdicts_in_force(project: Project) -> pd.DataFrame:
    """As a refit takes them, oldest first. Audit verdicts are not among them."""
    rows = project.verdicts.filter(purpose=Purpose.REVIEW).values_list("id_a", "id_b", "answer")
    return pd.DataFrame(list(rows), columns=["id_a", "id_b", "verdict"])


def audit_verdicts(project: Project) -> pd.DataFrame:
    """Oldest first. `final` marks the verdict of an adjudicator, who has the last word."""
    rows = project.verdicts.filter(purpose=Purpose.AUDIT).values_list("id_a", "id_b", "answer")
    return pd.DataFrame(list(rows), columns=["id_a", "id_b", "verdict"]).assign(final=False)


def newest_verdict(project: Project) -> int:
    """It grows with every change to the verdicts in force. Read it before reading them."""
    return project.verdicts.aggregate(key=Max("pk", default=0))["key"]
