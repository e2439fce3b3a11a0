from functools import partial

from django.contrib import messages
from django.db.models import Count
from django.db.models.functions import Lower
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import path

from accounts.access import allow, current_user
from accounts.models import Role
from accounts.refusal import Refused
from workflows.lib.documents import recognition
from workflows.lib.documents.decoding import ENCODINGS
from workflows.lib.values import Json
from workflows.models import Collection, Document, Passage
from workflows.models.usage import workflows_using
from workflows.resources.knowledge import changes, embeddings
from workflows.resources.knowledge.limits import MAX_QUESTION_LENGTH
from workflows.resources.knowledge.search import search
from workflows.resources.uploads import MAX_UPLOAD_BYTES, takes_files


@allow(Role.BUILDER)
def list_or_create_collections(request: HttpRequest) -> HttpResponse:
    name, refusal = request.POST.get("name", ""), ""
    if request.method == "POST":
        try:
            return redirect("collection", changes.create_collection(name, by=current_user(request)).pk)
        except Refused as error:
            refusal = str(error)
    listed = Collection.objects.annotate(document_count=Count("documents")).order_by(Lower("name"))
    return render(
        request, "workflows/resources/knowledge/list.html", {"collections": listed, "name": name, "refusal": refusal}
    )


@allow(Role.BUILDER)
@takes_files
def collection_page(request: HttpRequest, pk: int) -> HttpResponse:
    """Show a collection's documents and a trial search. A POST changes its documents or settings, or deletes it."""
    found = get_object_or_404(Collection, pk=pk)
    if request.method == "POST":
        try:
            return _apply_posted_change(request, found)
        except Refused as refusal:
            messages.error(request, str(refusal))
            found = get_object_or_404(Collection, pk=pk)
    question = request.GET.get("q", "")[:MAX_QUESTION_LENGTH].strip()
    context = {
        "documents": found.documents.annotate(passage_count=Count("passages")).order_by(Lower("name")),
        "question": question,
        "hits": search(found, question, reader=None) if question else [],
        "uses": workflows_using("collection", found.name),
        "name": request.POST.get("name", found.name),
        "encodings": ENCODINGS,
        "can_recognise": recognition.is_installed(),
        "largest": MAX_UPLOAD_BYTES // 10**6,
    }
    return render(
        request, "workflows/resources/knowledge/collection.html", context | _queue_embedding_and_get_progress(found)
    )


@allow(Role.BUILDER)
def embedding_progress(request: HttpRequest, pk: int) -> HttpResponse:
    context = _queue_embedding_and_get_progress(get_object_or_404(Collection, pk=pk))
    return render(request, "workflows/resources/knowledge/meaning.html", context)


def _queue_embedding_and_get_progress(found: Collection) -> Json:
    embeddings.queue_embedding_if_needed(found)
    total = Passage.objects.filter(document__collection=found).count()
    prepared = total - embeddings.unembedded_passages(found.pk).count()
    return {"collection": found, "is_installed": embeddings.is_installed(), "total": total, "prepared": prepared}


def _apply_posted_change(request: HttpRequest, found: Collection) -> HttpResponse:
    user = current_user(request)
    match action := request.POST.get("do"):
        case "add":
            _add_uploaded_documents(request, found)
        case "remove" if (document := request.POST.get("document", "")).isdecimal() and len(document) < 18:
            changes.remove_document(found, int(document), by=user)
            messages.success(request, "The document is removed.")
        case "audience" if (document := request.POST.get("document", "")).isdecimal() and len(document) < 18:
            changed = changes.set_audience(found, int(document), request.POST.get("audience", ""), by=user)
            messages.success(request, f"“{changed}” is now for {changed.audience or 'everyone'}.")
        case "meaning_on" | "meaning_off":
            changes.set_search_by_meaning(found, action == "meaning_on", by=user)
        case "rename":
            changes.rename_collection(found, request.POST.get("name", ""), by=user)
            messages.success(request, f"The collection is now called “{found.name}”.")
        case "delete":
            changes.delete_collection(found, by=user)
            messages.success(request, f"The collection “{found.name}” is deleted.")
            return redirect("knowledge")
    return redirect("collection", found.pk)


def _add_uploaded_documents(request: HttpRequest, found: Collection) -> None:
    """Add each uploaded file to the collection. One that cannot be read holds up no other."""
    if not (files := request.FILES.getlist("files")):
        raise Refused("Choose at least one file.")
    replaced = _document_to_replace(found, request.POST.get("replacing", ""), len(files))
    added, refusals, guesses = [], [], list[str]()
    add = partial(changes.add_document, found, by=current_user(request), warn=guesses.append)
    add = partial(add, audience=request.POST.get("audience", ""))
    if replaced:
        add = partial(add, replacing=replaced.pk)
    for file in files:
        try:
            added.append(add(file.name or "", file.read(), encoding=request.POST.get("encoding", "")))
        except Refused as refusal:
            refusals.append(str(refusal))
    if added:
        what = f"“{added[0].name}” is" if len(added) == 1 else f"{len(added)} documents are"
        messages.success(request, f"{what} ready to be searched{f', in place of “{replaced}”' if replaced else ''}.")
    for message in guesses:
        messages.warning(request, message)
    for message in refusals:
        messages.error(request, message)


def _document_to_replace(found: Collection, chosen: str, files: int) -> Document | None:
    if not chosen:
        return None
    if files > 1:
        raise Refused("Choose one file to replace a document. Nothing was changed.")
    if chosen.isdecimal() and len(chosen) < 18 and (document := found.documents.filter(pk=int(chosen)).first()):
        return document
    raise Refused("The document that was to be replaced has been removed. Add the file as a new one.")


urlpatterns = [
    path("knowledge/", list_or_create_collections, name="knowledge"),
    path("knowledge/<int:pk>/", collection_page, name="collection"),
    path("knowledge/<int:pk>/meaning/", embedding_progress, name="collection_meaning"),
]
