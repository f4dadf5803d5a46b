from django.urls import path

from linkweb.experiments import api, views

PROJECT = "projects/<uuid:project_id>"
EXPERIMENT = f"{PROJECT}/experiments/<uuid:item_id>"

urlpatterns = [
    path(f"{PROJECT}/experiments/", views.experiments, name="experiments"),
    path(f"{EXPERIMENT}/", views.experiment, name="experiment"),
    path(f"{PROJECT}/posterior/", views.posterior, name="posterior"),
    path(f"api/v1/{PROJECT}/experiments/", api.Experiments.as_view()),
    path(f"api/v1/{EXPERIMENT}/", api.OneExperiment.as_view()),
    path(f"api/v1/{EXPERIMENT}/stop/", api.StopExperiment.as_view()),
    path(f"api/v1/{EXPERIMENT}/ranking.csv", api.RankingDownload.as_view(), name="export-ranking"),
    path(f"api/v1/{PROJECT}/posterior/", api.Posterior.as_view()),
    path(f"api/v1/{PROJECT}/posterior/mode.csv", api.ModeDownload.as_view(), name="export-mode"),
]
