"""The agent's stated plan and reasons. They are quoted, and never taken as fact."""

from handoffs.cases.case import Case
from handoffs.summary.words import Point, ending, opening
from workflows.engine.events import BlockStarted, ModelReplied
from workflows.engine.state import RunState

ROOM = 200


def held_answer(state: RunState) -> str:
    pause, visit = state.pause, state.visit
    is_held = pause and visit and not pause.call and "approve" in pause.choices
    return (visit.answer or "") if visit and is_held else ""


def agent_said(case: Case) -> list[Point]:
    """Its first words, which tend to be the plan, and its latest reasoning and words."""
    if not case.block_kind.is_agent:
        return []
    began = max(line.seq for line in case.lines if isinstance(line.event, BlockStarted))
    turns = {one.seq: one.event for one in case.lines if one.seq > began and isinstance(one.event, ModelReplied)}
    last = max(turns, default=0)
    texts = {seq: turn.text for seq, turn in turns.items() if turn.text.strip()}
    if held := held_answer(case.state):  # it has a line of its own
        texts = {seq: text for seq, text in texts.items() if seq != last and text.strip() != held.strip()}
    thoughts = {seq: turn.reasoning for seq, turn in turns.items() if turn.reasoning.strip()}
    if not (spoke := sorted({*texts, *thoughts})):
        return []

    def words(seq: int, when: str) -> Point:
        return Point((f"{when}: " if when else "") + opening(texts[seq], ROOM), seq)

    def reasoning(seq: int, when: str) -> Point:
        return Point(f"{when + ', its' if when else 'its'} reasoning: {ending(thoughts[seq], ROOM)}", seq)

    first, points = spoke[0], []
    latest = [(max(said), tell, said) for tell, said in ((reasoning, thoughts), (words, texts)) if said]
    if first < spoke[-1] and all(said.get(first) != said[seq] for seq, _, said in latest):
        points.append((words if first in texts else reasoning)(first, "at first"))
    for seq, tell, _ in sorted(latest, key=lambda one: one[0]):
        points.append(tell(seq, "earlier" if seq < last else "now" if points and tell is words else ""))
    return points
