"""Which parts of a run's values a model wrote, followed through templates, calls, items and child workflows."""

from collections import ChainMap, defaultdict
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from workflows.blocks import settings_of
from workflows.blocks.block import ERROR_PORT
from workflows.builder.trials.family import FamilyRun, block_that_started
from workflows.engine import events
from workflows.engine.run_values import RunValues
from workflows.engine.state import Visit
from workflows.graph.block_kinds import kind_of
from workflows.lib.references import MISSING, REFERENCE, TooMuchInserted, fill, fill_as_text, look_up, references_in
from workflows.lib.values import as_text, canonical
from workflows.lib.writing import exact_text
from workflows.models.workspace import current_region

MIN_SENTENCE_WORDS = 4  # shorter texts are names, codes and verdicts, which should not vary
Path = tuple[str | int, ...]
Origin = Literal[
    "worded",  # a model's own words
    "copied",  # a value that a model took from what it was given, such as a name or a class
    "simulated",  # what a test run has in place of a change's real reply
    "run_number",  # the number of a child run, which is new each time
]


class Span(NamedTuple):
    start: int
    end: int
    origin: Origin


Marks = dict[str, list[Span]]  # by `path_key`; any other text is fixed or computed
_Texts = dict[str, list[Span]]  # by the text itself


@dataclass
class Authorship:
    """What is known of the texts that passed through each block, by run and block."""

    texts: dict[tuple[int, str], _Texts] = field(default_factory=dict)

    def marks(self, member: FamilyRun, visit: Visit, value: Any) -> Marks:
        """The spans in a value that this visit sent or gave."""
        texts = self.texts[member.run.pk, visit.block]
        return {path_key(path): spans for path, leaf in leaves(value) if (spans := texts.get(as_text(leaf)))}


def trace_authorship(family: list[FamilyRun]) -> Authorship:
    children: dict[tuple[int | None, str], list[FamilyRun]] = defaultdict(list)
    for member in family[1:]:
        children[member.run.parent_id, block_that_started(member.run)].append(member)
    found = Authorship()

    def trace(member: FamilyRun, earlier: Mapping[str, _Texts], given: _Texts) -> _Texts:
        """Go through one run, and return what is known of its result. `earlier` are the blocks outside an item."""
        blocks: ChainMap[str, _Texts] = ChainMap({}, earlier)  # type: ignore[arg-type]  # only the first is written to
        texts: _Texts = {}
        for visit in member.state.visits:
            started = children[member.run.pk, visit.block]
            if member.file.block[visit.block].is_start:
                texts = given
            elif visit.turns:
                texts = _model_texts(member, visit)
            else:
                texts = _passed_on_texts(member, visit, blocks, is_computed=not visit.calls and not started)
            results: _Texts = {}
            for child in started:
                outside = ChainMap({visit.block: texts}, blocks) if child.state.started.inside else {}
                known = trace(child, outside, texts)
                ended = child.state.ended
                gave = (as_text(leaf) for _, leaf in leaves(ended and ended.output))
                results |= {text: known[text] for text in gave if known.get(text)}
            if started and not visit.turns:
                texts = texts | results | _run_numbers(member.state.outputs.get(visit.block), started)
            blocks[visit.block] = found.texts[member.run.pk, visit.block] = texts
        return texts

    trace(family[0], {}, {})
    return found


def leaves(value: Any, path: Path = ()) -> Iterator[tuple[Path, Any]]:
    if isinstance(value, dict | list):
        for key, part in value.items() if isinstance(value, dict) else enumerate(value):
            yield from leaves(part, (*path, key))
    else:
        yield path, value


def path_key(path: Path) -> str:
    return canonical(path)


def is_sentence(text: str) -> bool:
    """Whether it is long enough to be worded another way. In scripts that have no spaces, two letters are a word."""
    unspaced = sum("\u0e00" <= letter <= "\u109f" or "\u3040" <= letter <= "\u9fff" for letter in text[:1000])
    return max(len(text.split(maxsplit=MIN_SENTENCE_WORDS)), unspaced // 2) >= MIN_SENTENCE_WORDS


def _model_texts(member: FamilyRun, visit: Visit) -> _Texts:
    """The arguments of a model's calls, and the block's outputs unless a person or a failure gave them."""
    origins: dict[str, Origin] = {}
    looked_up: set[str] = set()
    for call in visit.calls:
        for _, leaf in leaves(call.plan.arguments):
            origins.setdefault(as_text(leaf), "copied" if as_text(leaf) in looked_up else "worded")
        looked_up.update(as_text(leaf) for _, leaf in leaves(call.end and call.end.result))
    block, briefing, outputs = member.file.block[visit.block], "", {}
    for line in member.lines:
        match event := line.event:
            case events.AgentBriefed():
                briefing = f"{event.instructions}\n{event.task}"
            case events.BlockFinished(block=visit.block):
                is_answered = visit.decision is not None and visit.decision.action == "finish"
                outputs = {} if is_answered or event.port == ERROR_PORT.name else event.output
                break
    for (name, *_), leaf in leaves(outputs):
        is_copied = not kind_of(block).is_free_text(block, str(name)) and as_text(leaf) in briefing
        origins[as_text(leaf)] = "copied" if is_copied else "worded"
    return {text: [Span(0, len(text), origin)] for text, origin in origins.items()}


def _passed_on_texts(member: FamilyRun, visit: Visit, blocks: Mapping[str, _Texts], *, is_computed: bool) -> _Texts:
    """The texts of a block with no model: the values that it refers to, its filled templates, and what it made."""
    outputs = member.state.outputs
    texts: _Texts = {}
    templates = [template for _, template in settings_of(member.file.block[visit.block]).templates()]
    for path in {path for template in templates for path in references_in(template)}:
        source = blocks.get(path.partition(".")[0], {})
        if source and (value := look_up(path, outputs)) is not MISSING:
            texts |= {text: source[text] for _, leaf in leaves(value) if source.get(text := as_text(leaf))}
    if texts:
        sentences = {text[start:end] for text in texts for start, end, origin in texts[text] if origin == "worded"}
        values = RunValues(outputs, member.file, current_region())
        for template in templates:
            for text, spans in _filled(template, values, blocks).items():
                texts.setdefault(text, spans)
        for _, leaf in leaves(outputs.get(visit.block) if is_computed else None):
            if isinstance(leaf, str) and leaf not in texts:
                texts[leaf] = _sentences_in(leaf, sentences)
    for call in visit.calls:
        if call.end and call.end.simulated and not call.has_child and isinstance(reply := call.end.result, str):
            texts[reply] = [Span(0, len(reply), "simulated")]
    return texts


def _filled(template: str, values: RunValues, blocks: Mapping[str, _Texts]) -> _Texts:
    """A template's text for a program and for people, with each inserted value's spans moved to where it stands."""
    texts: _Texts = {}
    writers: tuple[Callable[[str, Any], str], ...] = (lambda _, value: exact_text(value), values.text_for_people)
    for write in writers:
        try:
            text = fill_as_text(template, values.outputs, write).text
        except TooMuchInserted:
            return {}
        spans, shift = [], 0
        for reference in REFERENCE.finditer(template):
            value, place = fill(reference[0], values.outputs).value, reference.start() + shift
            inserted = write(reference[1], value)
            inner = _spans_as_inserted(value, inserted, blocks.get(reference[1].partition(".")[0], {}))
            spans += [Span(place + start, place + end, origin) for start, end, origin in inner]
            shift += len(inserted) - len(reference[0])
        texts[text] = spans
    return texts


def _spans_as_inserted(value: Any, whole: str, texts: _Texts) -> Iterator[Span]:
    """The spans in `whole`, which is the value as text. In JSON, its texts are escaped."""
    if not isinstance(value, dict | list):
        for start, end, origin in texts.get(as_text(value), ()):
            yield Span(start, end, origin) if whole == as_text(value) else Span(0, len(whole), origin)
        return
    is_json, place = whole == as_text(value), 0

    def escaped(text: str) -> str:
        return canonical(text)[1:-1] if is_json else text

    for _, leaf in leaves(value):
        if isinstance(leaf, str) and (found := whole.find(escaped(leaf), place)) >= 0:
            for start, end, origin in texts.get(leaf, ()):
                yield Span(found + len(escaped(leaf[:start])), found + len(escaped(leaf[:end])), origin)
            place = found + len(escaped(leaf))


def _sentences_in(text: str, sentences: set[str]) -> list[Span]:
    """Where a formula's result has a model's sentences, whole or cut short, in any letter case."""
    lowered, spans = text.lower(), []
    if len(lowered) != len(text):
        lowered = text
    for sentence in filter(is_sentence, (sentence.strip().lower() for sentence in sentences)):
        if (start := lowered.find(sentence)) >= 0:
            spans.append(Span(start, start + len(sentence), "worded"))
        elif is_sentence(text) and lowered in sentence:
            return [Span(0, len(text), "worded")]
    apart: list[Span] = []
    for span in sorted(spans):
        if not apart or span.start >= apart[-1].end:
            apart.append(span)
    return apart


def _run_numbers(outputs: Any, started: list[FamilyRun]) -> _Texts:
    """Handrail's own words for a child that did not finish, which begin "Run 17"."""
    numbers = {str(child.run.pk) for child in started if child.run.status != "succeeded"}
    texts = (leaf.split(" ", 2) for _, leaf in leaves(outputs) if isinstance(leaf, str) and leaf.startswith("Run "))
    return {" ".join(words): [Span(4, 4 + len(words[1]), "run_number")] for words in texts if words[1] in numbers}
