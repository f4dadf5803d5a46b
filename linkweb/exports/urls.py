from django.urls import path

from linkweb.exports import api, views
from linkweb.exports.queries import TABLES

PROJECT = "projects/<uuid:project_id>"

urlpatterns = [
    path(f"{PROJECT}/export/", views.exports, name="exports"),
    path(f"api/v1/{PROJECT}/spec.toml", api.SpecDownload.as_view(), name="export-spec"),
    *(
        path(f"api/v1/{PROJECT}/{t}.csv", api.TableDownload.as_view(table=t), name=f"export-{t}")
        for t in TABLES
    ),
]
