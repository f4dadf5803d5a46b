from django.urls import path

from linkweb.verdicts import api

VERDICTS = "api/v1/projects/<uuid:project_id>/verdicts/"

urlpatterns = [
    path(VERDICTS, api.VerdictList.as_view()),
    path(f"{VERDICTS}search/", api.VerdictSearch.as_view()),
]
