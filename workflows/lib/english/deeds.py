"""The English words for things that get done."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Deed:
    """`said` are its past participles, `nouns` name it after "I have issued a …", and `tools` are words in the
    name of a tool that does it.
    """

    name: str
    said: frozenset[str]
    nouns: frozenset[str]
    tools: frozenset[str]


def _deed(name: str, said: str, nouns: str, tools: str) -> Deed:
    return Deed(name, frozenset(said.split()), frozenset(nouns.split()), frozenset(f"{name} {nouns} {tools}".split()))


_SETTING = "update modify change edit set patch put upsert save write adjust"
DEEDS = (
    _deed("refund", "refunded reimbursed credited repaid", "refund refunds reimbursement", "reimburse credit repay"),
    _deed("cancel", "cancelled canceled voided terminated", "cancellation cancellations", "void terminate delete"),
    _deed("return", "returned", "return returns", "rma"),
    _deed("exchange", "exchanged replaced swapped", "exchange replacement", f"replace swap reship {_SETTING}"),
    _deed("pay", "paid charged billed", "payment", "charge bill invoice book buy purchase order checkout transfer"),
    _deed(
        "book",
        "booked rebooked reserved scheduled ordered purchased",
        "booking",
        "reserve reservation schedule order buy purchase appointment event meeting create",
    ),
    _deed(
        "send",
        "sent resent emailed forwarded notified messaged texted replied invited informed contacted posted",
        "",
        "resend email mail forward notify notification message sms reply invite post publish share",
    ),
    _deed("ship", "shipped dispatched", "", "dispatch shipment send fulfil fulfill"),
    _deed("delete", "deleted removed erased", "deletion removal", f"remove erase drop clear cancel purge {_SETTING}"),
    _deed("transfer", "transferred escalated", "transfer escalation", "escalate handoff assign ticket pay move"),
    _deed("note", "noted logged recorded", "note notes comment", "log record annotate"),
    _deed("close", "closed archived", "", "archive resolve cancel delete"),
    _deed("approve", "approved", "approval", "accept authorize authorise"),
    _deed(
        "create",
        "created added registered opened filed generated uploaded",
        "",
        "add new insert append register open file submit generate upload make book schedule",
    ),
    _deed(
        "change",
        "updated changed modified edited adjusted corrected rescheduled moved renamed assigned reassigned upgraded "
        "downgraded switched reset enabled disabled activated deactivated reactivated suspended resumed restored "
        "unlocked blocked extended waived saved marked unsubscribed",
        "change changes update modification upgrade",
        f"{_SETTING} correct reschedule move rename assign reassign downgrade switch reset enable disable toggle "
        "activate deactivate reactivate suspend resume restore unlock block extend waive mark unsubscribe exchange",
    ),
)
# These say that something was done, and leave it to a noun to say what.
LIGHT = frozenset(
    {"issued", "processed", "made", "completed", "submitted", "initiated", "applied", "placed", "arranged"}
)
BY_PARTICIPLE = {word: deed for deed in DEEDS for word in deed.said}
BY_NOUN = {word: deed for deed in DEEDS for word in deed.nouns}
BY_TOOL_WORD = {word: [one for one in DEEDS if word in one.tools] for deed in DEEDS for word in deed.tools}
ANYTHING = _deed("anything", "", "", "")
# What a change can be to. To change one of them is not to change another.
DETAILS = {
    "address": ("address", "address1", "street", "email"),
    "password": ("password",),
    "phone": ("phone", "mobile", "telephone", "device"),
}
