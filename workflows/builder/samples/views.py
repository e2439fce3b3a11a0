from django.contrib import messages
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import path
from django.views.decorators.http import require_http_methods

from accounts.access import allow, current_user
from accounts.models import Role
from workflows.builder.samples.catalogue import install_template, load_templates, run_on_sample_data
from workflows.llm.servers import default_label
from workflows.resources.downloads import attachment_response


@allow(Role.BUILDER)
@require_http_methods(["GET", "POST"])
def template_gallery(request: HttpRequest) -> HttpResponse:
    """Show the templates, or send one's sample file. A POST installs a template, and may start its sample run."""
    known = load_templates()
    if name := request.GET.get("file"):
        owner = known.get(request.GET.get("template", ""))
        if owner is None or name not in owner.files:
            raise Http404
        return attachment_response(owner.folder.joinpath(name).read_bytes(), name)
    if request.method == "GET":
        return render(
            request, "workflows/builder/samples/gallery.html", {"templates": known, "has_model": default_label()}
        )
    if (template := known.get(request.POST.get("template", ""))) is None:
        raise Http404
    workflow = install_template(template, current_user(request))
    if "run" in request.POST:
        hint = "To try it as a requester would, open it in the builder and choose “Share and start”."
        messages.success(request, f"“{workflow.name}” is added to Workflows, and this is its sample run. {hint}")
        return redirect("run", run_on_sample_data(template, workflow, current_user(request)).pk)
    return redirect("builder", workflow.pk)


urlpatterns = [path("workflows/templates/", template_gallery, name="templates")]
