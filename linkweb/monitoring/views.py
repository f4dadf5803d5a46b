from django.conf import settings
from django.contrib.auth.decorators import login_not_required
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.utils.crypto import constant_time_compare
from django.views.decorators.http import require_safe
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest

from linkweb.monitoring.metrics import REGISTRY
from linkweb.monitoring.queries import VITAL, checks


@login_not_required
@require_safe
def healthz(request: HttpRequest) -> JsonResponse:
    """It asks nothing of the database, so that an outage there restarts no web server."""
    return JsonResponse({"status": "ok"})


@login_not_required
@require_safe
def readyz(request: HttpRequest) -> JsonResponse:
    passed = checks()
    is_ready = all(passed[name] for name in VITAL)
    status = "ok" if all(passed.values()) else "degraded" if is_ready else "unavailable"
    return JsonResponse({"status": status, "checks": passed}, status=200 if is_ready else 503)


@login_not_required
@require_safe
def metrics(request: HttpRequest) -> HttpResponse:
    if not settings.METRICS_TOKEN:
        return JsonResponse({"detail": "Set LINKCLERK_METRICS_TOKEN to serve these."}, status=404)
    given = request.headers.get("Authorization", "")
    if not constant_time_compare(given, f"Bearer {settings.METRICS_TOKEN}"):
        refusal = {"detail": "Send LINKCLERK_METRICS_TOKEN as a bearer token."}
        return JsonResponse(refusal, status=401, headers={"WWW-Authenticate": "Bearer"})
    return HttpResponse(generate_latest(REGISTRY), content_type=CONTENT_TYPE_LATEST)
