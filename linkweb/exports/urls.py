from django.urls import path

from linkage_core.exporting import FORMATS
from linkweb.exports import api, views
from linkweb.exports.queries import TABLES

PROJECT = "projects/<uuid:project_id>"
VIEWS = {"best-records": api.BestRecordsDownload}

urlpatterns = [
    path(f"{PROJECT}/export/", views.exports, name="exports"),
    path(f"{PROJECT}/exports/<uuid:item_id>/cancel/", views.cancel, name="export-cancel"),
    path(f"api/v1/{PROJECT}/exports/", api.Exports.as_view()),
    path(f"api/v1/{PROJECT}/exports/<uuid:item_id>/cancel/", api.CancelExport.as_view()),
    path(f"api/v1/{PROJECT}/spec.toml", api.SpecDownload.as_view(), name="export-spec"),
    path(f"api/v1/{PROJECT}/audit.csv", api.AuditDownload.as_view(), name="export-audit"),
    path(f"api/v1/{PROJECT}/answers/<uuid:item_id>/", api.AnswerDownload.as_view(), name="answer"),
    *(
        path(
            f"api/v1/{PROJECT}/{table}.{suffix}",
            VIEWS.get(table, api.TableDownload).as_view(table=table, suffix=suffix),
            name=f"export-{table}-{suffix}",
        )
        for table in TABLES
        for suffix in FORMATS
    ),
]
