from django.contrib import messages
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import path
from django.views.decorators.http import require_http_methods

from accounts.access import allow, signed_in
from accounts.models import Role
from workflows.builder.samples.catalogue import run_on_sample_data, templates, use_template
from workflows.llm.servers import default_label
from workflows.resources.downloads import attachment


@allow(Role.BUILDER)
@require_http_methods(["GET", "POST"])
def gallery(request: HttpRequest) -> HttpResponse:
    known = templates()
    if name := request.GET.get("file"):
        owner = known.get(request.GET.get("template", ""))
        if owner is None or name not in owner.files:
            raise Http404
        return attachment(owner.folder.joinpath(name).read_bytes(), name)
    if request.method == "GET":
        return render(
            request, "workflows/builder/samples/gallery.html", {"templates": known, "has_model": default_label()}
        )
    if (template := known.get(request.POST.get("template", ""))) is None:
        raise Http404
    workflow = use_template(template, signed_in(request))
    if "run" in request.POST:
        onward = "To try it as a requester would, open it in the builder and choose “Share and start”."
        messages.success(request, f"“{workflow.name}” is added to Workflows, and this is its sample run. {onward}")
        return redirect("run", run_on_sample_data(template, workflow, signed_in(request)).pk)
    return redirect("builder", workflow.pk)


urlpatterns = [path("workflows/templates/", gallery, name="templates")]
