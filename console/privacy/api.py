from django.http import HttpRequest
from django.shortcuts import get_object_or_404
from ninja import Router
from pydantic import BaseModel, ConfigDict, Field, StrictInt, model_validator

from accounts.access import current_user
from accounts.models import Role
from console.privacy.erasure import DataSubject, collect_subject_data, erase_subject
from workflows.api.conventions import TokenOf
from workflows.models import Run, requesters
from workflows.resources.request_body import describe_route, read_body

router = Router(auth=TokenOf(Role.ADMIN), tags=["Privacy"])


class Erasure(BaseModel):
    model_config = ConfigDict(extra="forbid", str_strip_whitespace=True, coerce_numbers_to_str=True)

    requester_id: str = Field("", max_length=requesters.MAX_ID_LENGTH, description="As their runs' input gave it.")
    run: StrictInt | None = Field(None, ge=1, lt=2**63, description="Any one of their runs, in place of an ID.")
    preview: bool = Field(False, description="Only counts what would be erased.")

    @model_validator(mode="after")
    def _require_id_or_run(self) -> "Erasure":
        if bool(self.requester_id) == bool(self.run):
            raise ValueError("give either “requester_id” or “run”")
        return self


class Erased(BaseModel):
    """How many there were of each."""

    runs: int
    unfinished: int = Field(description="Those of their requests that had not ended.")
    cases: int
    notes: int
    chats: int
    files: int
    memories: int
    lessons: int
    test_cases: int
    recordings: int


@router.post(
    "/erasures",
    summary="Erase a requester's data",
    description="Their unfinished runs are cancelled. It cannot be undone.",
    operation_id="handoffs_privacy_api_erase_requester",  # generated clients name their method after it
    response=Erased,
    openapi_extra=describe_route(body=Erasure),
)
def erase_requester(request: HttpRequest) -> dict[str, int]:
    body = read_body(request, Erasure)
    if body.run:
        subject = DataSubject.of_run(get_object_or_404(Run, pk=body.run))
    else:
        subject = DataSubject(requesters.from_external_id(body.requester_id))
    return collect_subject_data(subject).counts() if body.preview else erase_subject(subject, by=current_user(request))
