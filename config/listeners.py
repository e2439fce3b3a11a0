"""Who hears each signal, in the order in which they are called. No listener is connected anywhere else.

Signals are how a lower layer tells a higher one that it may not import. Each is sent inside the transaction of the
change that it announces, so what its listeners write commits with that change, or not at all.
"""

from collections.abc import Callable

from django.dispatch import Signal

from accounts.people import access_narrowed
from console.dashboard import counting
from handoffs import lifecycle, takeover
from handoffs.cases import signals as cases
from handoffs.due_times import clock
from handoffs.learning import lessons
from handoffs.notices import notify
from handoffs.summary import briefing
from handoffs.talk import conversation
from handoffs.teams import routing
from monitor import usual
from monitor.operations import counts
from monitor.policies import publishing, tallies, transfer
from workflows.builder import signals as builder
from workflows.builder.trials import reruns
from workflows.engine import turns
from workflows.engine.signals import remark_made, run_ended, run_paused

LISTENERS: dict[Signal, list[Callable[..., object]]] = {
    run_paused: [reruns.advance_rerun_on_commit, tallies.count_alarms, counts.count_handoff, lifecycle.open_handoff],
    run_ended: [
        reruns.advance_rerun_on_commit,
        usual.learn_after_commit,
        tallies.count_alarms,
        counts.count_run_end,
        lifecycle.cancel_open_handoffs,
        counting.queue_for_counting,
        turns.queue_next_turn_after_commit,
    ],
    remark_made: [conversation.announce_requester_message],
    builder.workflow_duplicated: [transfer.copy_policy],
    builder.workflow_imported: [transfer.import_policy],
    builder.workflow_exported: [transfer.export_policy],
    builder.draft_analysed: [publishing.add_rules_to_analysis],
    builder.version_chosen: [publishing.hold_version_to_rules],
    access_narrowed: [routing.release_cases],
    cases.case_opened: [
        takeover.assign_to_pause_requester,  # before the notice, which then goes to them and not to the whole team
        clock.start_clock,
        notify.notify_of_new_case,
        briefing.brief_on_new_case,
    ],
    cases.case_assigned: [clock.move_clock, notify.notify_of_assignment],
    cases.case_closed: [
        routing.limit_decision_files,
        clock.stop_clock,
        notify.notify_of_closing,
        lessons.learn_from_decision,
    ],
    cases.person_mentioned: [notify.notify_of_mention],
    cases.requester_wrote: [lifecycle.end_snooze, notify.notify_of_requester_message],
    cases.team_being_removed: [counting.reassign_team_totals],
}


def connect_listeners() -> None:
    """Connect every listener. Django calls those of one signal in the order in which they were connected."""
    for signal, listeners in LISTENERS.items():
        for listener in listeners:
            signal.connect(listener)
