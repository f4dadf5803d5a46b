from uuid import UUID

from django.conf import settings
from django.core.exceptions import PermissionDenied
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import render

from linkweb.projects.queries import membership_in
from linkweb.review.models import Mode
from linkweb.review.queries.queue import answered_tasks, count_tasks, desk_settings, disputed_pairs
from linkweb.review.wording import DEFAULT_REASONS
from linkweb.verdicts.models import Purpose


def desk(request: HttpRequest, project_id: UUID) -> HttpResponse:
    member, mode = membership_in(request, project_id), request.GET.get("mode", Mode.REVIEW)
    if mode not in Mode.values:
        raise Http404
    if mode == Mode.ADJUDICATION and not member.adjudicates:
        raise PermissionDenied("Only an adjudicator or a supervisor may do that.")
    project = member.project
    rules, has_practice = (
        desk_settings(project),
        project.known_pairs.filter(purpose=Purpose.PRACTICE).exists(),
    )
    context = {
        "project": project,
        "is_clerk": not member.supervises,
        "mode": mode,
        "desk": rules,
        "reasons": rules.reasons or DEFAULT_REASONS,
        "answered": answered_tasks(project, member.user, mode).count(),
        "has_practice": has_practice,
        "is_new": has_practice and not project.verdicts.filter(by=member.user).exists(),
        "disputes": count_tasks(disputed_pairs(project)) if member.adjudicates else None,
        "lease_seconds": settings.LEASE_SECONDS,
    }
    return render(request, "review/desk.html", context)
