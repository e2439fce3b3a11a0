"""What happens to a case. `config/listeners.py` says who hears each signal, and in what order."""

from django.dispatch import Signal

INBOX = "inbox"  # the broadcast group of every open page that shows cases

# Each is sent inside the transaction that makes it so, with the `handoff` and the arguments named here.
case_opened = Signal()  # state; the case has been routed by now
case_assigned = Signal()  # by; its assignee, team or priority has changed
case_closed = Signal()  # decision and by, both None when its run was cancelled from outside
person_mentioned = Signal()  # person, by
requester_wrote = Signal()

team_being_removed = Signal()  # team, heir (a team or None); both are locked, and no case has moved yet
