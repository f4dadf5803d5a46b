from django.urls import path

from linkweb.erasures import api, views

ALL = "projects/<uuid:project_id>/erasures/"
ONE = f"{ALL}<uuid:item_id>/"

urlpatterns = [
    path(ALL, views.erasures, name="erasures"),
    path(ONE, views.erasure, name="erasure"),
    path(f"api/v1/{ALL}", api.ErasureList.as_view()),
    path(f"api/v1/{ONE}", api.ErasureDetail.as_view()),
    path(f"api/v1/{ONE}retry/", api.ErasureRetry.as_view()),
]
