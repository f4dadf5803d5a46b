from django.urls import path

from linkweb.dashboards import api, views

PROJECT = "projects/<uuid:project_id>"

urlpatterns = [
    path("", views.home, name="home"),
    path(f"{PROJECT}/", views.dashboard, name="dashboard"),
    path(f"api/v1/{PROJECT}/quality/", api.ProjectQuality.as_view()),
    path(f"api/v1/{PROJECT}/rounds/", api.RoundList.as_view()),
]
