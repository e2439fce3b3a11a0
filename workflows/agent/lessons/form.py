from typing import Any

from django import forms

from workflows.agent.lessons.changes import LONGEST_TEXT, Wording
from workflows.agent.lessons.likeness import READ
from workflows.graph.block_kinds import kind_of
from workflows.lib.values import in_words
from workflows.models.lesson import Lesson


class _Text(forms.CharField):
    def __init__(self, label: str, hint: str, most: int, rows: int, *, required: bool = False) -> None:
        widget = forms.Textarea({"rows": rows})
        super().__init__(label=label, help_text=hint, max_length=most, widget=widget, required=required)

    def to_python(self, value: Any) -> str:
        return (super().to_python(value) or "").replace("\r\n", "\n")


class LessonForm(forms.Form):
    text = _Text(
        "What the agent is told",
        "Words in square brackets stand where a customer's details were. Make it read as a rule for anyone.",
        LONGEST_TEXT,
        4,
        required=True,
    )
    request = _Text(
        "The request is like", "It must share about half of these words. Leave it empty for any request.", READ, 2
    )
    tool = forms.ChoiceField(label="And this tool", required=False)
    outcome = forms.ChoiceField(label="Gives", choices=[("result", "A result"), ("error", "An error")], required=False)
    reply = _Text("Like this one", "Write “nothing” for an empty result. Leave it empty for any.", READ, 2)

    def __init__(self, lesson: Lesson, data: Any = None) -> None:
        initial = {name: getattr(lesson, name) for name in ("text", "request", "tool", "reply")}
        super().__init__(data, initial=initial | {"outcome": "error" if lesson.is_error else "result"})
        tools = dict.fromkeys([*(tools_of(lesson) or ()), *filter(None, [lesson.tool])])
        chooser = self.fields["tool"]
        assert isinstance(chooser, forms.ChoiceField)
        chooser.choices = [("", "No tool: give it at the start"), *((one, in_words(one).capitalize()) for one in tools)]

    def wording(self) -> Wording:
        given = self.cleaned_data
        if not given["tool"]:
            return Wording(given["text"], given["request"])
        return Wording(given["text"], given["request"], given["tool"], given["outcome"] == "error", given["reply"])


def tools_of(lesson: Lesson) -> list[str] | None:
    """Of its agent as it is published now. None if that agent is gone."""
    published = lesson.workflow.published
    block = published.file.block.get(lesson.block) if published else None
    return list(block.settings.get("tools", ())) if block and kind_of(block).is_agent else None
