from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404
from django.urls import path

from accounts import audit
from accounts.access import ANYONE_SIGNED_IN, allow, current_user
from accounts.refusal import Refused
from workflows.models import Run, Status
from workflows.resources.downloads import attachment_response, output_download_response
from workflows.resources.uploads import get_upload
from workflows.runner.team_limits import may_open


@allow(*ANYONE_SIGNED_IN)
def run_download(request: HttpRequest, run_id: int, extension: str) -> HttpResponse:
    run = get_object_or_404(Run.objects.followed_by(current_user(request)), pk=run_id, status=Status.SUCCEEDED)
    audit.record_seen(current_user(request), run)
    return output_download_response(run.output, f"{run.workflow.name} {run.pk}", extension)


@allow(*ANYONE_SIGNED_IN)
def upload(request: HttpRequest, key: str) -> HttpResponse:
    """Sends an uploaded file as a download, never shown in the browser: a stranger's could be a page with a script."""
    try:
        found = get_upload({"file": key})
    except Refused:
        raise Http404 from None
    if not may_open(found, current_user(request)):
        raise Http404
    audit.record_seen(current_user(request), found.as_audited)
    return attachment_response(bytes(found.content), found.name)


urlpatterns = [
    path("runs/<int:run_id>/results.<slug:extension>", run_download, name="run_download"),
    path("files/<slug:key>/", upload, name="upload"),
]
