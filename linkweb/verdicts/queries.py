import pandas as pd

from linkweb.projects.models import Project


def verdicts_in_force(project: Project) -> pd.DataFrame:
    """As a refit takes them, oldest first, indexed by their key in the database."""
    rows = project.verdicts.values_list("pk", "id_a", "id_b", "answer")
    return pd.DataFrame(list(rows), columns=["pk", "id_a", "id_b", "verdict"]).set_index("pk")
