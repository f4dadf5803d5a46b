from django.urls import path

from linkweb.entities import api, views

ALL = "projects/<uuid:project_id>/entities/"
ONE = f"{ALL}<slug:entity>/"

urlpatterns = [
    path(ALL, views.entities, name="entities"),
    path(ONE, views.entity, name="entity"),
    path(f"api/v1/{ALL}search/", api.EntitySearch.as_view()),
    path(f"api/v1/{ONE}", api.EntityDetail.as_view()),
    path(f"api/v1/{ONE}split/", api.EntitySplit.as_view()),
    path(f"api/v1/{ONE}merge/", api.EntityMerge.as_view()),
]
