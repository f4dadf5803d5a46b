from django.urls import path

from linkweb.dashboards import api, views

PROJECT = "projects/<uuid:project_id>"

urlpatterns = [
    path("", views.home, name="home"),
    path(f"{PROJECT}/", views.entrance, name="dashboard"),
    path(f"{PROJECT}/error-rates/", views.error_rates, name="error-rates"),
    path(f"{PROJECT}/subgroups/", views.subgroups, name="subgroups"),
    path(f"{PROJECT}/sources/overlap/", views.sources, name="source-overlap"),
    path(f"{PROJECT}/thresholds/", views.thresholds, name="thresholds"),
    path(f"{PROJECT}/model/", views.model, name="model"),
    path(f"{PROJECT}/links/", views.links, name="links"),
    path(f"{PROJECT}/explain/", views.pair, name="explain-pair"),
    path(f"api/v1/{PROJECT}/overview/", api.ProjectOverview.as_view()),
    path(f"api/v1/{PROJECT}/rounds/", api.RoundList.as_view()),
    path(f"api/v1/{PROJECT}/thresholds/", api.Thresholds.as_view()),
    path(f"api/v1/{PROJECT}/model/", api.Model.as_view()),
    path(f"api/v1/{PROJECT}/links/search/", api.SearchLinks.as_view()),
    path(f"api/v1/{PROJECT}/explain/", api.ExplainPair.as_view()),
    path(f"api/v1/{PROJECT}/report.html", api.Report.as_view(), name="report"),
]
