from django.urls import path

from linkweb.datasets import api

urlpatterns = [
    path("api/v1/datasets/", api.DatasetList.as_view()),
    path("api/v1/datasets/<uuid:dataset_id>/", api.DatasetDetail.as_view()),
    path("api/v1/datasets/<uuid:dataset_id>/profile/", api.DatasetProfile.as_view()),
    path(
        "api/v1/datasets/<uuid:dataset_id>/bad-rows.csv",
        api.BadRowsDownload.as_view(),
        name="bad-rows",
    ),
]
