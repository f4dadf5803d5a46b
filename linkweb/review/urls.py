from django.urls import path

from linkweb.review import api, views

urlpatterns = [
    path("projects/<uuid:project_id>/review/", views.desk, name="desk"),
    path("api/v1/projects/<uuid:project_id>/next/", api.NextTask.as_view()),
    path("api/v1/tasks/<uuid:task_id>/verdict/", api.TaskVerdict.as_view()),
]
