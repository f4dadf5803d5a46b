from django.urls import path

from linkweb.quality import api, views

PROJECT = "projects/<uuid:project_id>"

urlpatterns = [
    path(f"{PROJECT}/audit/", views.enlarge_audit, name="enlarge-audit"),
    path(f"{PROJECT}/audit/stop/", views.stop_audit, name="stop-audit"),
    path(f"api/v1/{PROJECT}/quality/", api.ProjectQuality.as_view()),
    path(f"api/v1/{PROJECT}/quality/subgroups/", api.Subgroups.as_view()),
    path(f"api/v1/{PROJECT}/quality/sources/", api.QualityBySource.as_view()),
    path(f"api/v1/{PROJECT}/audit/", api.AuditSample.as_view()),
    path(f"api/v1/{PROJECT}/audit/plan/", api.PlanAudit.as_view()),
    path(f"api/v1/{PROJECT}/audit/stop/", api.StopAudit.as_view()),
]
