"""What a set of tools can bring about, going by the English words in them. In doubt, a tool is given the credit."""

import re
from collections.abc import Collection, Iterable, Iterator

from workflows.graph.block_kinds import kind_of
from workflows.graph.file import Action, TableAction, WorkflowFile
from workflows.graph.problems import Problem
from workflows.lib.english.asks import asks_in
from workflows.lib.english.deeds import BY_TOOL_WORD
from workflows.lib.references import REFERENCE
from workflows.lib.terms import terms_of
from workflows.lib.values import in_words

DEEDS = {
    "refund": "issue refunds",
    "cancel": "cancel anything",
    "return": "arrange returns",
    "exchange": "arrange exchanges",
    "pay": "take or make payments",
    "book": "make bookings",
    "send": "send emails or messages",
    "ship": "ship anything",
    "delete": "delete records",
    "transfer": "pass a request on",
    "note": "write notes",
    "close": "close records",
    "approve": "approve anything",
    "create": "create records",
    "change": "change records",
}
_BY_TERM = {term: {deed.name for deed in deeds} for word, deeds in BY_TOOL_WORD.items() for term in terms_of(word)}
_BY_SETTING_A_STATUS = {"cancel", "close", "approve", "return", "note", "transfer"}
_NAMED_AS_TOOL = re.compile(r"\bcall (?:the )?`?([a-z]+(?:_[a-z0-9]+)+)|\b([a-z]+(?:_[a-z0-9]+)+)`? tool\b", re.I)


def out_of_reach(file: WorkflowFile, tools: Collection[str]) -> list[str]:
    """The deeds that neither these tools nor the workflow's own steps can do."""
    able: set[str] = set()
    for block in file.blocks:
        changes = kind_of(block).changes_made(block)
        able.update(_deeds_in([block.name]) if changes is None else changes)
    for name in tools:
        if (action := file.action.get(name)) and action.effect != "read" and action.kind != "knowledge":
            able |= _deeds_of(action)
    return [deed for deed in DEEDS if deed not in able]


def missing_tools(
    file: WorkflowFile, tools: list[str], built_in: Collection[str], instructions: str
) -> Iterator[Problem]:
    text, lacking = REFERENCE.sub("it", instructions), out_of_reach(file, tools)
    for deed, words in {ask.deed: ask.words for ask in asks_in(text) if ask.deed in lacking}.items():
        message = f"The instructions say “{words}”, but no tool of this agent seems able to {DEEDS[deed]}."
        yield Problem(f"{message} Give it one, or reword them.", setting="instructions", blocking=False)
    for name in (name for name in file.action if name not in tools):
        plainly = rf"{re.escape(in_words(name))}\W? tool" + (f"|{re.escape(name)}" if "_" in name else "")
        if re.search(rf"\b(?:{plainly})\b", text, re.IGNORECASE):
            message = (
                f"The instructions name the tool “{in_words(name)}”, which is not ticked. Tick it, or reword them."
            )
            yield Problem(message, setting="instructions", blocking=False)
    known = {name.lower() for name in (*file.action, *built_in)}
    for name in dict.fromkeys(called or named for called, named in _NAMED_AS_TOOL.findall(text)):
        if name.lower() not in known:
            message = f"The instructions name a tool “{name[:64]}”, and there is none. Add it, or reword them."
            yield Problem(message, setting="instructions", blocking=False)


def _deeds_of(action: Action) -> set[str]:
    name = in_words(action.name)
    if {"note", "comment"} & {*terms_of(name)}:
        return {"note", "create"}
    texts = [name, action.description[:300]]
    if isinstance(action, TableAction):
        texts += ["add" if action.kind == "table_add" else "update", *action.change]
    deeds = _deeds_in(texts)
    return deeds | _BY_SETTING_A_STATUS if "change" in deeds else deeds


def _deeds_in(texts: Iterable[str]) -> set[str]:
    """Words that name no deed could stand for any."""
    terms = {term for text in texts for term in terms_of(text)}
    if terms.isdisjoint(terms_of("create place add new")):
        terms.discard("order")  # the thing, not the deed
    return {deed for term in terms for deed in _BY_TERM.get(term, ())} or set(DEEDS)
