from django.http import HttpRequest
from django.shortcuts import get_object_or_404
from ninja import Query, Router, Schema, Status
from pydantic import BaseModel, ConfigDict, Field

from accounts.access import current_user
from accounts.models import Role
from workflows.api import schemas
from workflows.api.conventions import Listed, Page, TokenOf
from workflows.api.files import ABOUT_FILENAME, read_file_body
from workflows.lib.values import Json
from workflows.models import Collection, Document
from workflows.resources.knowledge import changes
from workflows.resources.request_body import describe_route, read_body

router = Router(auth=TokenOf(Role.BUILDER), tags=["Knowledge"])
_DOCUMENTS = "/collections/{int:collection_id}/documents"


class NewCollection(BaseModel):
    model_config = ConfigDict(extra="forbid")

    name: str


class FileOptions(Schema):
    filename: str = Field(description=ABOUT_FILENAME)
    encoding: str = Field("", description="The encoding of a text file that is not Unicode, such as cp1250.")
    audience: str = Field("", description="Whom the document is for, with commas between the names.")


def _collection_json(collection: Collection) -> Json:
    return {"id": collection.pk, "name": collection.name}


def _document_json(document: Document) -> Json:
    return {
        "id": document.pk,
        "name": document.name,
        "scanned_pages": document.scanned_pages,
        "audience": document.audience,
    }


@router.get("/collections", url_name="collections", summary="List collections", response=Listed[schemas.Collection])
def list_collections(request: HttpRequest, page: Query[Page]) -> Json:
    return page.of(Collection.objects.order_by("pk"), _collection_json)


@router.post(
    "/collections",
    url_name="collections",
    summary="Make a collection",
    response={201: schemas.Collection},
    openapi_extra=describe_route(body=NewCollection),
)
def create_collection(request: HttpRequest) -> Status[Json]:
    name = read_body(request, NewCollection).name
    return Status(201, _collection_json(changes.create_collection(name, by=current_user(request))))


@router.get(
    _DOCUMENTS, url_name="documents", summary="List a collection's documents", response=Listed[schemas.Document]
)
def list_documents(request: HttpRequest, collection_id: int, page: Query[Page]) -> Json:
    return page.of(get_object_or_404(Collection, pk=collection_id).documents.order_by("pk"), _document_json)


@router.post(
    _DOCUMENTS,
    url_name="documents",
    summary="Add a document, in place of one of the same name",
    response={201: schemas.AddedDocument},
    openapi_extra=describe_route(body=bytes),
)
def add_document(request: HttpRequest, collection_id: int, options: Query[FileOptions]) -> Status[Json]:
    collection = get_object_or_404(Collection, pk=collection_id)
    return Status(201, _add(request, collection, options, read_file_body(request, options.filename)))


@router.put(
    _DOCUMENTS + "/{int:document_id}",
    url_name="document",
    summary="Replace a document by a file of any name",
    response=schemas.AddedDocument,
    openapi_extra=describe_route(body=bytes),
)
def replace_document(request: HttpRequest, collection_id: int, document_id: int, options: Query[FileOptions]) -> Json:
    old = get_object_or_404(Document, pk=document_id, collection=collection_id)
    return _add(request, old.collection, options, read_file_body(request, options.filename), old.pk)


def _add(request: HttpRequest, into: Collection, options: FileOptions, content: bytes, old: int | None = None) -> Json:
    notes: list[str] = []
    user = current_user(request)
    added = changes.add_document(
        into,
        options.filename,
        content,
        by=user,
        replacing=old,
        encoding=options.encoding,
        audience=options.audience,
        warn=notes.append,
    )
    return _document_json(added) | {"notes": notes}
