from django.urls import include, path
from drf_spectacular.views import SpectacularAPIView, SpectacularSwaggerSplitView

from linkweb.common import errors

APPS = [
    "accounts",
    "datasets",
    "projects",
    "trail",
    "verdicts",
    "review",
    "quality",
    "dashboards",
    "exports",
    "entities",
    "workflow",
    "batches",
    "experiments",
    "analyses",
    "releases",
    "erasures",
    "archives",
    "monitoring",
]

urlpatterns = [
    path("api/v1/schema/", SpectacularAPIView.as_view(), name="schema"),
    path(
        "api/docs/", SpectacularSwaggerSplitView.as_view(template_name="api.html"), name="api-docs"
    ),
    *(path("", include(f"linkweb.{app}.urls")) for app in APPS),
]

handler400, handler404, handler500 = errors.bad_request, errors.not_found, errors.server_error
