"""The decisions that fit a case, the likeliest first, each with what it will do in this very case."""

from dataclasses import dataclass, replace

from handoffs.cases.case import Case, stopping_alarm, stopping_rules
from handoffs.decisions.audience import requester_warning
from workflows.agent.ask_person import is_question
from workflows.blocks import settings_of
from workflows.blocks.block import ERROR_PORT
from workflows.engine.events import OUTDATED_VALUE, Choice
from workflows.lib.values import in_words, shorten

NOTE_PROMPT, REASON_PROMPT = "Note (optional)", "Reason (optional)"


@dataclass(frozen=True)
class Option:
    """A decision on offer. `prompt` labels the one text that the operator may write; `effect` says what it will do.

    An option that `teaches` gives that text to an agent as guidance, so it can be saved as a lesson.
    `warning` says that what is written can reach the requester.
    """

    action: Choice
    label: str
    icon: str
    effect: str
    button: str
    prompt: str = ""
    needs_text: bool = False
    teaches: bool = False
    warning: str = ""


_APPROVE = Option("approve", "Approve", "check", "", "Approve and make it")
_AGAIN = Option("approve", "Try it again", "rotate-cw", "", "Try it again")
_REJECT = Option("reject", "Reject", "ban", "", "Reject the call", "Why not?", needs_text=True)
_SUPPLY = Option("supply", "Give the result", "clipboard-pen", "", "Give it and carry on", "The result", True)
_TYPE_IT_IN = replace(
    _SUPPLY,
    label="Type it in",
    effect="What you type is used in place of what could not be read. All that could be read is kept.",
    prompt="What it says",
)
_FINISH = Option("finish", "Answer myself", "pen-line", "", "Send my answer", "Your answer", needs_text=True)
_GO_ON = Option("resume", "Carry on", "message-square", "", "Send and carry on", "Guidance (optional)")
_GUIDE = replace(_GO_ON, label="Guide it", prompt="What should the agent know or do?", needs_text=True)
_HAND_BACK = replace(_GO_ON, label="Hand back", icon="undo-2", button="Hand it back")
_CANCEL = Option(
    "cancel", "Cancel the run", "circle-x", "", "Cancel the run", "Reason, which the requester will see (optional)"
)
# The triggers that find fault with an answer itself, so that approving it is the least likely decision.
_DOUBT_THE_ANSWER = ("unsupported_claim", "own_rule", "risk", "repetition")


def options_for(case: Case) -> list[Option]:
    """The decisions that the case offers, the likeliest first, each worded with what it will do here."""
    if case.is_takeover:
        options = _takeover_options(case)
    elif case.pause.kind == "budget" and not case.held:
        options = _budget_options(case)
    elif case.pause.kind == OUTDATED_VALUE:
        options = _outdated_value_options(case)
    else:
        options = _agent_options(case) if case.block_kind.is_agent else _non_agent_options(case)
    if case.held and case.held.started:
        options = _lead_with_unknown_outcome_options(case, options)
    if case.held and case.held.broken:
        options = [_overruling(case, option) if option.action == "approve" else option for option in options]
    if case.pause.form:
        effect = f"These values are used in place of the block's own. {_next_step_text(case)}"
        label = "Correct and send" if case.pause.kind == OUTDATED_VALUE and case.block.is_end else "Fill it in"
        fill_in = replace(_FINISH, label=label, effect=effect, prompt="", needs_text=False)
        options = [fill_in if option.action == "finish" else option for option in options]
    if case.block_kind.is_agent:
        teaching = ("resume", "supply") if _agent_asked(case) else ("resume", "reject")
        options = [replace(option, teaches=option.action in teaching) for option in options]
    offered = (option for option in (*options, _cancel_option(case)) if option.action in case.pause.choices)
    remedy = settings_of(case.block).remedy_for(case.pause.reason)
    return [_with_warning(case, option) for option in sorted(offered, key=lambda option: option.action != remedy)]


def _with_warning(case: Case, option: Option) -> Option:
    has_box = option.prompt or (option.action == "finish" and case.pause.form)
    return replace(option, warning=requester_warning(case, option.action)) if has_box else option


def _overruling(case: Case, approve: Option) -> Option:
    assert case.held
    rules = "these rules" if len(case.held.broken) > 1 else "this rule"
    then = "" if case.held.started else " If you change a value, nothing is overruled, and it is checked again."
    effect = f"{approve.effect} This overrules {rules} for this call only, which the audit log records.{then}"
    return replace(approve, label="Correct or overrule", effect=effect, button="Make the call")


def _takeover_options(case: Case) -> list[Option]:
    back = (
        "The agent reads what was said here, and any guidance, and takes the request up again."
        if case.block_kind.is_agent
        else "The run goes on from where it stopped. An agent that takes part later reads what was said here."
    )
    if not (case.requester_asked or case.state.said):
        then = "The agent reads any guidance, and goes on" if case.block_kind.is_agent else "The run goes on"
        back = f"{then} from where it stopped. What is already done is not done again."
    ends = "The whole run ends here, with your words as its answer. No further step is taken."
    if case.state.started.inside:
        ends = "This item ends here, with your words as its answer. The other items go on."
    return [replace(_HAND_BACK, effect=back), replace(_FINISH, effect=ends)]


def _budget_options(case: Case) -> list[Option]:
    who = "Its parts go" if case.state.asleep else "It goes"
    effect = f"{who} on from here with the same budget again, and with your guidance if you give any."
    if _has_evidence(case, "models"):
        effect = f"{who} on from here. What a model without a price uses is not counted in money."
    elif case.state.asleep:
        effect = f"{who} on from where they stopped, with the same budget again."
    finish = replace(_FINISH, effect=f"Your words stand as the answer. {_next_step_text(case)}")
    return [replace(_GO_ON, effect=effect), finish]


def _outdated_value_options(case: Case) -> list[Option]:
    if case.held:
        approve, *others = _non_agent_options(case)
        return [replace(approve, label="Correct and approve"), *others]
    if case.block.is_end:
        corrected = "The text below is the run's result. Put the value that was really sent in place of the old one."
        unchanged = "The text goes out as it is, with the value from before the edit."
        return [
            replace(_FINISH, label="Correct and send", effect=corrected, button="Send it", prompt="The text"),
            Option("approve", "Send it as it is", "check", unchanged, "Send it as it is"),
        ]
    told = "The model gets this text, and is told what was really sent. It also reads any guidance."
    finish = replace(
        _FINISH, effect=f"The model is not asked, and your words stand as its answer. {_next_step_text(case)}"
    )
    return [replace(_GO_ON, effect=told), finish]


def row_changed_under(case: Case) -> bool:
    """Whether the held call is a block's next try at an update that was refused because its row had changed."""
    calls = case.state.visits[-1].calls
    last = calls[-2].end if case.held and not case.block_kind.is_agent and calls[1:] else None
    return last is not None and last.outcome == "error" and last.current is not None


def _agent_options(case: Case) -> list[Option]:
    who = "agent" if case.block_kind.is_agent else "model"
    left = f"{_held_name(case)} {_not_called(case)}. " if case.held and not _agent_asked(case) else ""
    finish = replace(_FINISH, effect=f"{left}Your words stand as the {who}'s answer. {_next_step_text(case)}")
    if case.held is None:
        used = f"The {who}'s answer is used as it stands. {_next_step_text(case)}"
        goes_on = f"The {who} goes on from here, with your guidance if you give any."
        if "approve" in case.pause.choices:
            goes_on = f"The {who}'s answer is set aside and it tries again, with your guidance if you give any."
        approve, go_on = replace(_APPROVE, effect=used, button="Approve the answer"), replace(_GO_ON, effect=goes_on)
        if "approve" in case.pause.choices and case.pause.kind in _DOUBT_THE_ANSWER:
            return [replace(go_on, label="Send it back", icon="undo-2", button="Send it back"), finish, approve]
        if case.pause.kind in ("data_quality", "tool_misuse", "risk"):
            go_on = replace(go_on, label=_GUIDE.label)
        visit = case.state.visits[-1]
        could_not_begin = visit.failed_tries and not visit.conversation.messages  # as over a page that it cannot see
        is_for_person = could_not_begin or _has_evidence(case, "topics")
        return [finish, approve, go_on] if is_for_person else [approve, go_on, finish]
    if _agent_asked(case):
        reply = replace(_SUPPLY, label="Reply", effect="The agent reads your reply and goes on.", prompt="Your reply")
        back = "The agent goes on without a reply. It reads any guidance, and anything you said to the requester."
        return [reply, finish, replace(_HAND_BACK, effect=back)]
    dropped = f"{_held_name(case)} {_not_called(case)}{_other_calls_text(case)}."
    guide = replace(_GUIDE, effect=f"{dropped} The agent reads your words and goes on.")
    told = "The agent is told why. If it tries the same call again, it comes back to a person."
    reject, approve, supply = replace(_REJECT, effect=f"{dropped} {told}"), _approve_option(case), _supply_option(case)
    if case.held.abandoned:
        return [supply, approve, guide, reject, finish]
    match case.pause.kind:
        case "repetition" | "data_quality":
            return [guide, supply, approve, reject, finish]
        case "ungrounded_argument":
            return [guide, replace(approve, label="Correct and approve"), reject, supply, finish]
        case "tool_misuse" | "risk":
            return [guide, approve, reject, supply, finish]
        case "own_rule" | "business_rules":
            return [reject, guide, approve, finish, supply]
        case "complexity" if _has_evidence(case, "topics"):
            return [finish, guide, approve, reject, supply]
    return [approve, reject, guide, supply, finish]


def _non_agent_options(case: Case) -> list[Option]:
    if case.held:
        has_path = getattr(settings_of(case.block), "on_failure", "") == "port"
        then = _path_text(case, ERROR_PORT.name, ERROR_PORT.label) if has_path else "The run ends as failed."
        stop = replace(_REJECT, effect=f"{_held_name(case)} {_not_called(case)}. {then}")
        if effect := settings_of(case.block).effect_of_skipping(case.held):
            skip = Option("approve", "Go on without it", "check", effect, "Go on without it")
            return [skip, _TYPE_IT_IN, stop]
        if case.held.broken:
            return [stop, _approve_option(case), _supply_option(case)]
        if stopping_rules(case):
            again = "The rules are checked again first. One that refuses a call cannot be overruled from a case."
            return [stop, replace(_AGAIN, label="Correct and try again", effect=again), _supply_option(case)]
        if settings_of(case.block).remedy_for(case.pause.reason):
            return [_TYPE_IT_IN, _approve_option(case), stop]
        return [_approve_option(case), _supply_option(case), stop]
    if case.block_kind.waits_for_time:
        return [Option("approve", "Go on now", "play", f"There is no wait. {_next_step_text(case)}", "Go on now")]
    if "approve" in case.pause.choices and "finish" in case.pause.choices:
        return _agent_options(case)  # a model's answer is held
    (approve, approved), (reject, rejected) = case.block_kind.approve_and_reject
    again = f"{_block_name(case, case.block.id)} is tried again."
    used = "Your words are the run's result." if case.block.is_end else f"Your answer is used. {_next_step_text(case)}"
    return [
        Option("approve", approve, "check", _path_text(case, approved.name, approved.label), approve, NOTE_PROMPT),
        Option("reject", reject, "ban", _path_text(case, rejected.name, rejected.label), reject, NOTE_PROMPT),
        replace(_FINISH, label="Answer", effect=used),
        Option("resume", "Carry on", "play", "The run goes on from here.", "Carry on", NOTE_PROMPT)
        if _has_evidence(case, "topics")
        else Option("resume", "Try again", "rotate-cw", again, "Try again", NOTE_PROMPT),
    ]


def _lead_with_unknown_outcome_options(case: Case, options: list[Option]) -> list[Option]:
    """Put “It went through” and “Send it again” first, in place of the usual supply and approve options."""
    name = _held_name(case)
    went_through = replace(
        _SUPPLY,
        label="It went through",
        effect=f"Check in the other system first. {name} is not sent again; what you give stands as its result.",
        prompt="What did you find?",
    )
    send_again = replace(
        _AGAIN,
        label="Send it again",
        effect="Only if you have checked that it did not go through. Otherwise it may be done twice.",
        button="Send it again",
    )
    return [went_through, send_again, *(option for option in options if option.action not in ("supply", "approve"))]


def _approve_option(case: Case) -> Option:
    assert case.held
    went_wrong = case.state.last_failed or case.pause.kind == "data_quality"
    is_again = bool(case.held.abandoned or (not case.block_kind.is_agent and went_wrong))
    if case.held.plan.effect == "read":
        result = "It only reads."
    elif case.state.started.simulate:
        result = "This is a test run, so the change is only pretended."
    elif (action := case.file.action.get(case.held.plan.tool)) and action.can_be_undone:
        result = "Its builder says that the change can be undone."
    else:
        result = "Handrail cannot undo what it changes."
    effect = f"{_held_name(case)} is called {'again' if is_again else 'once'}, with the values below. {result}"
    if row_changed_under(case):
        effect = "These values are from before the row changed. Correct them, or tick the box, or it stops again."
    return replace(_AGAIN if is_again else _APPROVE, effect=effect)


def _supply_option(case: Case) -> Option:
    return replace(_SUPPLY, effect=f"{_held_name(case)} {_not_called(case)}. What you give stands as its result.")


def _cancel_option(case: Case) -> Option:
    if case.state.started.inside:
        effect = "This item ends here, and is listed as not finished. The other items go on."
        return replace(_CANCEL, label="Skip this item", effect=effect, button="Skip this item", prompt=REASON_PROMPT)
    left = f", and {_held_name(case)} {_not_called(case)}" if case.held and not _agent_asked(case) else ""
    return replace(_CANCEL, effect=f"The run ends here{left}. What is already done is not undone.")


def _has_evidence(case: Case, field: str) -> bool:
    """Whether the stopping alarm's evidence has this field, which is how a trigger's checks are told apart."""
    cause = stopping_alarm(case)
    return cause is not None and field in cause[1].evidence


def _agent_asked(case: Case) -> bool:
    """Whether the held call is the agent's own request for a person."""
    return case.block_kind.is_agent and is_question(case.held)


def _held_name(case: Case) -> str:
    assert case.held
    name = shorten(in_words(case.held.plan.tool), 60)
    return f"“{name[:1].upper()}{name[1:]}”"


def _not_called(case: Case) -> str:
    """Say that the held call is not made, in words that follow its name."""
    assert case.held
    if case.held.started:
        return "is not sent again"
    return "is not tried again" if case.held.abandoned else "is not called"


def _other_calls_text(case: Case) -> str:
    """Return a clause such as ", nor is the other call planned with it", or "" if only the held call is dropped."""
    if case.held and case.held.plan.within:
        return ", nor is anything planned after it"
    count = sum(call is not case.held for call in case.state.visits[-1].open_calls)
    others = "is the other call" if count == 1 else f"are the {count} other calls"
    return f", nor {others} planned with it" if count else ""


def _block_name(case: Case, block_id: str) -> str:
    block = case.file.block[block_id]
    return f"“{block.name or settings_of(block).label}”"


def _next_step_text(case: Case) -> str:
    ports = [port.name for port in settings_of(case.block).ports() if port != ERROR_PORT]
    found = case.file.targets(case.block.id, ports[0], first=ports[0]) if len(ports) == 1 else []
    return f"The run goes on {f'to {_block_name(case, found[0])}' if found else 'from there'}."


def _path_text(case: Case, port: str, label: str) -> str:
    first = next((candidate.name for candidate in settings_of(case.block).ports()), "")
    found = case.file.targets(case.block.id, port, first=first)
    return f"The run goes on by its “{label}” path{f', to {_block_name(case, found[0])}' if found else ''}."
