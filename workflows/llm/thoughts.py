"""Reasoning that a server left in the text of a reply, taken out so that it never becomes part of an answer."""

import re

from workflows.lib.values import BadJson, parse_json

_TAGS = "think|thinking|thought|reasoning|seed:think"
_OPENS = rf"<(?:{_TAGS})>|\[THINK\]|<\|channel\|>analysis<\|message\|>|<\|channel>thought"
_CLOSES = (
    rf"</(?:{_TAGS})>|\[/THINK\]|<channel\|>"
    r"|(?:<\|end\|>)?(?:<\|start\|>assistant)?<\|channel\|>final<\|message\|>"
)
_MARK = re.compile(rf"(?P<opens>{_OPENS})|{_CLOSES}")


def without_thoughts(text: str) -> tuple[str, str]:
    """The answer, and the reasoning. Where it is unclear which a passage is, it is reasoning."""
    marks = [mark for mark in _MARK.finditer(text) if not _is_quoted(mark)]
    if not marks or _is_data(text):
        return text, ""
    last_close = max((mark.start() for mark in marks if not mark["opens"]), default=-1)
    said: list[str] = []
    thought: list[str] = []
    position, is_thinking = 0, False
    for mark in marks:
        before = text[position : mark.start()]
        if mark["opens"]:
            begins_line = not before.strip() or before.rstrip(" \t").endswith("\n")
            if mark.start() > last_close and not begins_line:
                break  # it is only talking about the tag
            (thought if is_thinking else said).append(before)
        elif is_thinking:
            thought.append(before)
        else:  # many chat templates put the opening tag in the prompt, so the reply has only the closing one
            thought += [*said, before]
            said = []
        position, is_thinking = mark.end(), bool(mark["opens"])
    (thought if is_thinking else said).append(text[position:])
    return "".join(said).strip(), "\n\n".join(filter(None, map(str.strip, thought)))


def _is_quoted(mark: re.Match[str]) -> bool:
    return mark.string[mark.start() - 1 : mark.start()] == "`" == mark.string[mark.end() : mark.end() + 1]


def _is_data(text: str) -> bool:
    """In a whole JSON object, a tag is part of a value that the model has copied."""
    try:
        return isinstance(parse_json(text), dict)
    except BadJson:
        return False
