from django.urls import path
from django.views.i18n import JavaScriptCatalog

from linkweb.review.api import desk as clerk
from linkweb.review.api import oversight
from linkweb.review.views import desk, pairs, team

PROJECT = "projects/<uuid:project_id>"
API, TASK = f"api/v1/{PROJECT}", "api/v1/tasks/<uuid:task_id>"

urlpatterns = [
    path(
        "messages.js",
        JavaScriptCatalog.as_view(),
        name="script-messages",
    ),
    path(f"{PROJECT}/review/", desk.desk, name="desk"),
    path(f"{PROJECT}/verdicts/", pairs.verdicts, name="pairs"),
    path(f"{PROJECT}/verdicts/waiting/", pairs.waiting, name="waiting-pairs"),
    path(f"{PROJECT}/verdicts/pair/", pairs.pair, name="pair"),
    path(f"{PROJECT}/clerks/", team.clerks, name="clerks"),
    path(f"{PROJECT}/clerks/<str:username>/withdrawal/", team.withdrawal, name="withdrawal"),
    path(f"{PROJECT}/desk/", team.settings, name="desk-settings"),
    path(f"{PROJECT}/known-pairs/", team.known_pairs, name="known-pairs"),
    path(f"{API}/next/", clerk.NextTask.as_view(), name="next"),
    path(f"{API}/renew/", clerk.RenewLeases.as_view()),
    path(f"{API}/desk/state/", clerk.DeskState.as_view(), name="desk-state"),
    path(f"{API}/history/", clerk.History.as_view()),
    path(f"{TASK}/", clerk.TaskDetail.as_view(), name="task"),
    path(f"{TASK}/verdict/", clerk.TaskVerdict.as_view(), name="verdict"),
    path(f"{TASK}/revision/", clerk.TaskRevision.as_view(), name="revision"),
    path(f"{TASK}/skip/", clerk.TaskSkip.as_view()),
    path(f"{TASK}/reveal/", clerk.TaskReveal.as_view(), name="reveal"),
    path(f"{TASK}/search/", clerk.TaskSearch.as_view(), name="search"),
    path(f"{API}/desk/", oversight.Desk.as_view()),
    path(f"{API}/clerks/", oversight.Clerks.as_view()),
    path(f"{API}/clerks/<str:username>/withdrawal/", oversight.Withdrawal.as_view()),
    path(f"{API}/overrides/", oversight.Override.as_view()),
    path(f"{API}/verdicts/import/", oversight.Import.as_view()),
    path(f"{API}/known-pairs/", oversight.KnownPairs.as_view()),
    path(f"{API}/disputes/", oversight.Disputes.as_view()),
]
