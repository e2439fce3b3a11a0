"""The list of collections, and one collection: its documents, a trial search and its settings."""

from django.contrib import messages
from django.db.models import Count
from django.db.models.functions import Lower
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import path

from accounts.access import allow, signed_in
from accounts.models import Role
from accounts.refusal import Refused
from workflows.lib.values import Json
from workflows.models import Collection, Passage
from workflows.models.usage import workflows_using
from workflows.resources.knowledge import changes, embeddings, preparing
from workflows.resources.knowledge.limits import LONGEST_QUESTION
from workflows.resources.knowledge.search import search
from workflows.resources.uploads import LARGEST_FILE, takes_files


@allow(Role.BUILDER)
def knowledge(request: HttpRequest) -> HttpResponse:
    name, refusal = request.POST.get("name", ""), ""
    if request.method == "POST":
        try:
            return redirect("collection", changes.create_collection(name, by=signed_in(request)).pk)
        except Refused as error:
            refusal = str(error)
    listed = Collection.objects.annotate(document_count=Count("documents")).order_by(Lower("name"))
    return render(
        request, "workflows/resources/knowledge/list.html", {"collections": listed, "name": name, "refusal": refusal}
    )


@allow(Role.BUILDER)
@takes_files
def collection(request: HttpRequest, pk: int) -> HttpResponse:
    found = get_object_or_404(Collection, pk=pk)
    if request.method == "POST":
        try:
            return _change(request, found)
        except Refused as refusal:
            messages.error(request, str(refusal))
            found = get_object_or_404(Collection, pk=pk)
    question = request.GET.get("q", "")[:LONGEST_QUESTION].strip()
    context = {
        "documents": found.documents.annotate(passage_count=Count("passages")).order_by(Lower("name")),
        "question": question,
        "hits": search(found, question) if question else [],
        "uses": workflows_using("collection", found.name),
        "name": request.POST.get("name", found.name),
        "largest": LARGEST_FILE // 10**6,
    }
    return render(request, "workflows/resources/knowledge/collection.html", context | _meaning(found))


@allow(Role.BUILDER)
def collection_meaning(request: HttpRequest, pk: int) -> HttpResponse:
    return render(request, "workflows/resources/knowledge/meaning.html", _meaning(get_object_or_404(Collection, pk=pk)))


def _meaning(found: Collection) -> Json:
    preparing.start_if_due(found)
    total = Passage.objects.filter(document__collection=found).count()
    prepared = total - preparing.unprepared(found.pk).count()
    return {"collection": found, "is_installed": embeddings.is_installed(), "total": total, "prepared": prepared}


def _change(request: HttpRequest, found: Collection) -> HttpResponse:
    me = signed_in(request)
    match wanted := request.POST.get("do"):
        case "add":
            _add(request, found)
        case "remove" if (document := request.POST.get("document", "")).isdecimal() and len(document) < 18:
            changes.remove_document(found, int(document), by=me)
            messages.success(request, "The document is removed.")
        case "meaning_on" | "meaning_off":
            changes.search_by_meaning(found, wanted == "meaning_on", by=me)
        case "rename":
            changes.rename_collection(found, request.POST.get("name", ""), by=me)
            messages.success(request, f"The collection is now called “{found.name}”.")
        case "delete":
            changes.delete_collection(found, by=me)
            messages.success(request, f"The collection “{found.name}” is deleted.")
            return redirect("knowledge")
    return redirect("collection", found.pk)


def _add(request: HttpRequest, found: Collection) -> None:
    """A file that cannot be read holds up no other."""
    if not (files := request.FILES.getlist("files")):
        raise Refused("Choose at least one file.")
    added, refusals = [], []
    for file in files:
        try:
            added.append(changes.add_document(found, file.name or "", file.read(), by=signed_in(request)))
        except Refused as refusal:
            refusals.append(str(refusal))
    if added:
        what = f"“{added[0].name}” is" if len(added) == 1 else f"{len(added)} documents are"
        messages.success(request, f"{what} ready to be searched.")
    for told in refusals:
        messages.error(request, told)


urlpatterns = [
    path("knowledge/", knowledge, name="knowledge"),
    path("knowledge/<int:pk>/", collection, name="collection"),
    path("knowledge/<int:pk>/meaning/", collection_meaning, name="collection_meaning"),
]
