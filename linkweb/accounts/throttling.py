"""What django-axes asks of us."""

from ipaddress import ip_address, ip_network
from typing import Any

from django.conf import settings
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import render

from linkweb.accounts.models import User
from linkweb.accounts.signals import announce
from linkweb.common.errors import is_call


def source_of(request: HttpRequest) -> str | None:
    """With IPv6 one machine has a whole /64 network of addresses to try from."""
    if not (text := request.META.get("REMOTE_ADDR")):
        return None
    address = ip_address(text)
    if address.version == 4:
        return str(address)
    return str(address.ipv4_mapped or ip_network((int(address), 64), strict=False)[0])


def locked_out(request: HttpRequest, _: HttpResponse, credentials: dict[str, Any]) -> HttpResponse:
    # Only the failure that begins a lock is counted.
    if getattr(request, "axes_failures_since_start", None):
        user = User.objects.filter(username=credentials["username"]).first()
        announce("locked_out", user, cause="passwords")
    seconds = settings.AXES_COOLOFF_TIME.seconds
    response: HttpResponse
    if is_call(request):
        detail = f"Too many wrong passwords. Try again in {seconds // 60} minutes."
        response = JsonResponse({"detail": detail}, status=429)
    else:
        response = render(request, "accounts/locked.html", {"minutes": seconds // 60}, status=429)
    response["Retry-After"] = seconds
    return response
