"""What a requester and operators say to each other during a run.

Only its worker may write to the journal of a run at work. So each remark is first stored by itself, under the lock
that decisions take, and the journal takes in at its next chance those that it has not yet heard.
"""

from accounts.models import User
from accounts.refusal import Refused
from workflows.engine import journal, signals
from workflows.lib.values import clean_text
from workflows.models import Run, Status, WaitsFor
from workflows.models.starts import Remark

MAX_REMARK_LENGTH = 4000
MAX_REMARKS = 100  # from each side, in one run


def post_remark(run_id: int, text: str, *, by: User | None, key: str) -> bool:
    """Stores and announces a remark, once per `key`. No `by` means the requester. False if the run has ended."""
    text = clean_text(text).replace("\r\n", "\n").strip()
    if not text:
        raise Refused("Write a message first.")
    with journal.locked(run_id) as opened:
        remarks = Remark.objects.filter(run_id=run_id)
        if remarks.filter(key=key).exists():
            return True
        if opened.state.ended:
            return False
        if len(text) > MAX_REMARK_LENGTH:
            raise Refused(f"This message is too long. It may have at most {MAX_REMARK_LENGTH:,} characters.")
        if (remarks.exclude(by="") if by else remarks.filter(by="")).count() >= MAX_REMARKS:
            raise Refused(f"Each side may send at most {MAX_REMARKS} messages about one request.")
        remark = Remark.objects.create(run_id=run_id, by=by.name if by else "", text=text, key=key)
        if opened.run.status == Status.WAITING:
            opened.add_new_remarks()
            opened.commit()
        signals.remark_made.send(Run, run=opened.run, remark=remark)
        return True


def runs_awaiting_person(root_id: int) -> list[int]:
    """The ids of the run and of those of its descendants that wait for a person now."""
    waiting = Run.objects.filter(status=Status.WAITING, waits_for=WaitsFor.PERSON)
    return list((waiting.filter(pk=root_id) | waiting.filter(root=root_id)).values_list("pk", flat=True))
