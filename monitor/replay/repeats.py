"""The engine's own check of repeated writes, played on a run that is over."""

from workflows.engine import events
from workflows.engine.call import Call
from workflows.engine.events import Alarm, Event
from workflows.engine.guard import Calling, Intent
from workflows.engine.state import RunState
from workflows.engine.writes import repeat_alarm

_FOLDED = (events.CallPlanned, events.CallFinished, events.Paused, events.Decided, Alarm)


class RepeatedWrites:
    def __init__(self) -> None:
        self._earlier: list[Call] = []
        self._state = RunState()
        self._begin_block()

    def observe(self, event: Event) -> None:
        if isinstance(event, events.RunStarted):
            self._earlier += self._state.writes
            self._state = RunState()
        if isinstance(event, events.RunStarted | events.BlockStarted):
            self._begin_block()
        elif isinstance(event, events.ModelReplied):
            self._state.visits[-1].turns += 1
        elif isinstance(event, _FOLDED):
            self._state.apply(event)

    def check(self, intent: Intent) -> Alarm | None:
        """The alarm that the engine would raise about this step. A block's own write has none."""
        visit = self._state.visits[-1]
        if not (isinstance(intent, Calling) and intent.call.effect != "read" and visit.turns):
            return None
        call = self._state.calls[intent.call.call]
        return repeat_alarm(call, [*self._earlier, *self._state.writes], was_told=visit.was_told_of_repeat(call))

    def _begin_block(self) -> None:
        self._state.apply(events.BlockStarted(""))
