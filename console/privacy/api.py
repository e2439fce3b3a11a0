from django.http import HttpRequest
from django.shortcuts import get_object_or_404
from ninja import Router
from pydantic import BaseModel, ConfigDict, Field, StrictInt, model_validator

from accounts.access import current_user
from accounts.models import Role
from accounts.refusal import Refused
from console.privacy.erasure import erase_reviewed, review_erasure
from console.privacy.subjects import DataSubject
from console.privacy.terms import is_address
from workflows.api.conventions import TokenOf
from workflows.lib.values import Json, shorten
from workflows.models import Run, requesters
from workflows.resources.request_body import describe_route, read_body

router = Router(auth=TokenOf(Role.ADMIN), tags=["Privacy"])
MAX_FINDINGS = 1000


class Erasure(BaseModel):
    model_config = ConfigDict(extra="forbid", str_strip_whitespace=True, coerce_numbers_to_str=True)

    requester_id: str = Field("", max_length=requesters.MAX_ID_LENGTH, description="As their runs' input gave it.")
    run: StrictInt | None = Field(None, ge=1, lt=2**63, description="Any one of their runs, in place of an ID.")
    email: str = Field("", max_length=200, description="Their address, in any letter case, in place of an ID.")
    preview: bool = Field(False, description="Only says what would be erased.")
    erase: list[str] = Field([], max_length=MAX_FINDINGS, description="The keys of findings to erase as well.")
    keep: list[str] = Field([], max_length=MAX_FINDINGS, description="The keys of findings to keep.")

    @model_validator(mode="after")
    def _require_one_subject(self) -> "Erasure":
        if sum(map(bool, (self.requester_id, self.run, self.email))) != 1:
            raise ValueError("give one of “requester_id”, “email” and “run”")
        if self.email and not is_address(self.email):
            raise ValueError("“email” should be one email address")
        if set(self.erase) & set(self.keep):
            raise ValueError("a key cannot be in both “erase” and “keep”")
        return self


class ErasureFinding(BaseModel):
    """Something that was found by its contents."""

    key: str
    title: str
    excerpt: str
    effect: str = Field(description="What erasing it does. Empty if it cannot be erased from here.")
    erased: bool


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
    rows: int
    workflows: int = Field(description="Those from which their values were taken out.")
    others: int = Field(description="The other findings that were erased.")
    left: int = Field(description="The findings that stay.")
    findings: list[ErasureFinding] = Field(description=f"The first {MAX_FINDINGS:,}, beginning with those that stay.")


@router.post(
    "/erasures",
    summary="Erase a requester's data",
    description="Their unfinished runs are cancelled. It cannot be undone.",
    operation_id="handoffs_privacy_api_erase_requester",  # generated clients name their method after it
    response=Erased,
    openapi_extra=describe_route(body=Erasure),
)
def erase_requester(request: HttpRequest) -> Json:
    body = read_body(request, Erasure)
    if body.run:
        subject = DataSubject.of_run(get_object_or_404(Run, pk=body.run))
    elif body.email:
        subject = DataSubject(words=body.email)
    else:
        subject = DataSubject(requesters.from_external_id(body.requester_id))
    review = review_erasure(subject, dict.fromkeys(body.erase, True) | dict.fromkeys(body.keep, False))
    if unknown := review.unknown_keys():
        raise Refused(f"“{shorten(unknown[0], 60)}” is not a finding that can be erased or kept. Preview it again.")
    going = {finding.key for finding in review.going}
    findings = [
        {"key": one.key, "title": one.title, "excerpt": one.excerpt, "effect": one.effect, "erased": one.key in going}
        for one in sorted(review.findings, key=lambda finding: finding.key in going)[:MAX_FINDINGS]
    ]
    counts = review.counts() if body.preview else erase_reviewed(review, by=current_user(request))
    return counts | {"left": review.left, "findings": findings}
