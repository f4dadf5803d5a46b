from django.urls import path

from linkweb.batches import api, views

PROJECT = "projects/<uuid:project_id>"
BATCH = f"{PROJECT}/batches/<uuid:item_id>"

urlpatterns = [
    path(f"{PROJECT}/batches/", views.batches, name="batches"),
    path(f"{BATCH}/", views.batch, name="batch"),
    path(f"{PROJECT}/relink/", views.full_refit, name="relink"),
    path(f"{PROJECT}/search/", views.search, name="search-record"),
    path(f"api/v1/{PROJECT}/batches/", api.BatchList.as_view()),
    path(f"api/v1/{BATCH}/", api.BatchDetail.as_view()),
    path(f"api/v1/{BATCH}/retry/", api.BatchRetry.as_view()),
    path(f"api/v1/{BATCH}/apply/", api.BatchApply.as_view()),
    path(f"api/v1/{BATCH}/take-back/", api.BatchTakeBack.as_view()),
    path(f"api/v1/{BATCH}/preview.csv", api.PreviewedRecords.as_view(), name="batch-preview"),
    path(f"api/v1/{BATCH}/entities.csv", api.ChangedEntities.as_view(), name="batch-entities"),
    path(f"api/v1/{PROJECT}/relink/", api.Relink.as_view()),
    path(f"api/v1/{BATCH}/renamed.csv", api.RenamedClusters.as_view(), name="renamed-clusters"),
    path(f"api/v1/{BATCH}/links.csv", api.ChangedLinks.as_view(), name="batch-links"),
    path(f"api/v1/{PROJECT}/search/", api.Search.as_view()),
]
