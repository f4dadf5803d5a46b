from django.urls import path

from linkweb.trail import api, views

urlpatterns = [
    route
    for start, name in (("projects/<uuid:project_id>/", "trail"), ("", "site-trail"))
    for route in (
        path(f"{start}trail/", views.trail, name=name),
        path(f"api/v1/{start}trail/", api.Trail.as_view()),
        path(f"api/v1/{start}trail.csv", api.TrailDownload.as_view(), name=f"export-{name}"),
    )
]
