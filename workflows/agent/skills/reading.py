"""Long texts kept by reference: what the agent is told of one, and the tool with which it reads on."""

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from workflows.engine.context import as_shortened
from workflows.engine.conversation import Conversation, text_of
from workflows.engine.events import MessageShortened
from workflows.engine.tokens import characters_in, cut, tokens_in, tokens_of
from workflows.engine.tool import Tool, never_sent
from workflows.lib.result import Result
from workflows.lib.values import BadJson, Json, parse_json
from workflows.llm.messages import Message

READ = Tool(
    name="read_kept_text",
    description="Read a numbered text of this conversation that was shortened or dropped: from character `start`, "
    "or around `words`. Without `text`, all are searched.",
    effect="read",
    parameters={
        "type": "object",
        "properties": {
            "text": {"type": "integer", "minimum": 0},
            "start": {"type": "integer", "minimum": 0},
            "words": {"type": "string", "maxLength": 200},
        },
    },
    send=never_sent,
)
AROUND = 200  # characters on each side of a match
MOST_TRIED = 2000  # places in one text
_FOR_A_HEADING = 25
Passages = list[list[int]]


def shortening(number: int, message: Message, tokens: int) -> MessageShortened:
    """With as much of the opening as fits. Very many arguments may not fit at all."""
    text = text_of(message)
    shape = cut(_shape(text), tokens // 4) if message.role == "tool" else "text"
    keep = characters_in(text, tokens)
    while True:
        note = (
            f"[Shortened. Text {number} has {len(text)} characters: {shape}. "
            f"To read on, call {READ.name} with text={number} and start={keep}, or with words to find.]"
        )
        how = MessageShortened(number, keep, note)
        if keep <= 20 or (size := tokens_of([as_shortened(message, how)])) <= tokens:
            return how
        keep = max(20, keep * tokens // size - 10)


def read(conversation: Conversation, arguments: Json, tokens: int) -> tuple[Result, Passages]:
    """The passages are only pointed to, so that the journal holds each text once."""
    number, start = arguments.get("text"), int(arguments.get("start", 0))
    if number is not None and (number := int(number)) >= len(conversation.messages):
        return Result("error", f"There is no text {number}."), []
    if words := arguments.get("words", "").split():
        return _search(conversation, words, number, start, tokens)
    if number is None:
        return Result("error", "Give the number of a text, or words to find."), []
    text = text_of(conversation.messages[number])
    if start >= len(text):
        return Result("error", f"Text {number} has only {len(text)} characters."), []
    end = start + characters_in(text[start:], tokens)
    onward = f"The next part has start={end}." if end < len(text) else "That is its end."
    return Result("ok", f"Characters {start} to {end} of text {number}. {onward}"), [[number, start, end]]


def _search(
    conversation: Conversation, words: list[str], only: int | None, start: int, tokens: int
) -> tuple[Result, Passages]:
    passages: Passages = []
    for number in _newest_first(conversation) if only is None else [only]:
        text = text_of(conversation.messages[number])
        for begin, end in _matches(text, words, 0 if only is None else start):
            size = tokens_in(text[begin:end]) + _FOR_A_HEADING
            if passages and size > tokens:
                more = f"More follow in text {number}, with start={begin}."
                return Result("ok", f"{len(passages)} of the passages with these words. {more}"), passages
            passages.append([number, begin, begin + characters_in(text[begin:end], tokens)])
            tokens -= size
    if not passages:
        return Result("ok", "These words stand together nowhere. Try fewer, or others."), []
    return Result("ok", f"Passages with these words: {len(passages)}."), passages


def _newest_first(conversation: Conversation) -> Iterator[int]:
    """Without earlier readings, which would be found a second time."""
    messages = conversation.messages
    readings: set[int | None] = set()
    for number, message in enumerate(messages):
        if own := [call.id for call in message.calls if call.tool == READ.name]:
            readings |= set(map(conversation.results.get, own))
            if len(own) == len(message.calls):
                readings.add(number)
    return (number for number in reversed(range(len(messages))) if number not in readings)


def _matches(text: str, words: list[str], start: int) -> Iterator[tuple[int, int]]:
    """Where all the words stand near one another. The rarest is looked for, and the others around it."""
    lower = text.lower()
    rarest = min(words, key=lambda word: lower.count(word.lower()))
    if rarest.lower() not in lower:
        return
    pattern = re.compile(re.escape(rarest), re.IGNORECASE)
    for _ in range(MOST_TRIED):
        if not (found := pattern.search(text, start)):
            return
        begin, end = max(found.start() - AROUND, 0), min(found.end() + AROUND, len(text))
        start = found.end()
        if all(word.lower() in text[begin:end].lower() for word in words):
            yield begin, end
            start = max(start, end - AROUND // 2)  # a match at the very edge was cut off from what follows it


def _shape(text: str) -> str:
    if text[:1] in ("{", "["):
        with suppress(BadJson):
            return f"JSON, {_outline(parse_json(text), 0)}"
    lines = text.count("\n") + 1
    return f"text in {lines} lines" if lines > 1 else "text"


def _outline(value: Any, depth: int) -> str:
    if isinstance(value, list):
        each = _outline(value[0], depth + 1) if value and depth < 3 else ""
        return f"a list of {len(value)}" + (f", each with {each}" if each.startswith("fields") else "")
    if isinstance(value, dict):
        inner = ((name[:40], _outline(one, depth + 1) if depth < 2 else "") for name, one in list(value.items())[:15])
        named = ", ".join(f"{name} ({outline})" if outline else name for name, outline in inner)
        return f"fields {named}" + (f" and {len(value) - 15} more" if len(value) > 15 else "")
    return ""
