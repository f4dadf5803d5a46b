from django.urls import path

from linkweb.releases import api, views

ALL = "projects/<uuid:project_id>/releases/"
ONE = f"{ALL}<uuid:item_id>/"

urlpatterns = [
    path(ALL, views.releases, name="releases"),
    path(ONE, views.release, name="release"),
    path(f"{ONE}comparison/", views.comparison, name="release-comparison"),
    path(f"{ONE}delete/", views.delete, name="delete-release"),
    path(f"api/v1/{ALL}", api.ReleaseList.as_view()),
    path(f"api/v1/{ONE}", api.ReleaseDetail.as_view(), name="release-api"),
    path(f"api/v1/{ONE}comparison/", api.ReleaseComparison.as_view()),
    path(f"api/v1/{ONE}changes.csv", api.ReleaseChanges.as_view(), name="release-changes"),
    path(f"api/v1/{ONE}keys.csv", api.ReleaseKeys.as_view(), name="release-keys"),
    path(f"api/v1/{ONE}spec.toml", api.ReleaseSpec.as_view(), name="release-spec"),
    path(f"api/v1/{ONE}report.html", api.ReleaseReport.as_view(), name="release-report"),
    *(
        path(f"api/v1/{ONE}{table}.{suffix}", api.ReleaseTable.as_view(table=table, suffix=suffix))
        for table in ("links", "entities", "verdicts", "audit-verdicts", "audit")
        for suffix in api.STREAMED
    ),
]
