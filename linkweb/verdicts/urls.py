from django.urls import path

from linkweb.verdicts import api

urlpatterns = [path("api/v1/projects/<uuid:project_id>/verdicts/", api.VerdictList.as_view())]
