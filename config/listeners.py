"""Who hears each signal, in the order in which they are called. No listener is connected anywhere else.

Signals are how a lower layer tells a higher one that it may not import. Each is sent inside the transaction of the
change that it announces, so what its listeners write commits with that change, or not at all.
"""

from collections.abc import Callable

from django.dispatch import Signal

from accounts.signals import access_narrowed
from console.dashboard import counting
from handoffs import lifecycle, takeover
from handoffs.cases import signals as cases
from handoffs.due_times import clock
from handoffs.learning import teaching
from handoffs.notices import telling
from handoffs.summary import briefing
from handoffs.talk import conversation
from handoffs.teams import routing
from monitor import usual
from monitor.operations import counts
from monitor.policies import store, tallies
from workflows.builder.keeping import workflow_duplicated
from workflows.builder.trials import reruns
from workflows.engine.signals import remark_made, run_ended, run_paused

LISTENERS: dict[Signal, list[Callable[..., None]]] = {
    run_paused: [reruns.move_on_after_commit, tallies.count_alarms, counts.count_pause, lifecycle.open_handoff],
    run_ended: [
        reruns.move_on_after_commit,
        usual.learn_after_commit,
        tallies.count_alarms,
        counts.count_end,
        lifecycle.close_handoff,
        counting.note_ending,
    ],
    remark_made: [conversation.tell_whoever_has_it],
    workflow_duplicated: [store.copy_policy],
    access_narrowed: [routing.release_cases],
    cases.case_opened: [
        takeover.give_to_whoever_asked,  # before the notice, which then goes to them and not to the whole team
        clock.start_clock,
        telling.tell_of_new_case,
        briefing.brief_on_new_case,
    ],
    cases.case_assigned: [clock.move_clock, telling.tell_of_assignment],
    cases.case_closed: [
        routing.limit_files_of_the_decision,
        clock.stop_clock,
        telling.tell_of_closing,
        teaching.learn_from,
    ],
    cases.person_mentioned: [telling.tell_of_mention],
    cases.requester_wrote: [lifecycle.end_snooze, telling.tell_of_message],
    cases.team_being_removed: [counting.hand_down],
}


def connect_listeners() -> None:
    """Connect every listener. Django calls those of one signal in the order in which they were connected."""
    for signal, listeners in LISTENERS.items():
        for listener in listeners:
            signal.connect(listener)
