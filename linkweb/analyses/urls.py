from django.urls import path

from linkweb.analyses import api, views

ALL = "projects/<uuid:project_id>/analyses/"
ONE = f"{ALL}<uuid:item_id>/"

urlpatterns = [
    path(ALL, views.analyses, name="analyses"),
    path(ONE, views.analysis, name="analysis"),
    path(f"{ONE}delete/", views.delete, name="delete-analysis"),
    path(f"api/v1/{ALL}", api.AnalysisList.as_view()),
    path(f"api/v1/{ONE}", api.AnalysisDetail.as_view()),
    path(f"api/v1/{ONE}file/", api.AnalysisDownload.as_view(), name="analysis-file"),
]
