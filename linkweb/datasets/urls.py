from django.urls import path

from linkweb.datasets import api

urlpatterns = [
    path("api/v1/datasets/", api.DatasetList.as_view()),
    path("api/v1/datasets/<uuid:pk>/", api.DatasetDetail.as_view()),
    path("api/v1/datasets/<uuid:pk>/profile/", api.DatasetProfile.as_view()),
]
