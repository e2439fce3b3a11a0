"""What every worker does for the inbox in the background. Any number may do it at once."""

from collections.abc import Callable

from console.dashboard.counting import count_what_ended
from console.privacy.retention import remove_what_is_old
from handoffs.deadlines.overdue import chase_overdue_cases
from handoffs.notices.sending import prune_notices, send_emails, send_webhooks

# Each has a thread of its own, so a mail server that hangs delays no due time.
CHORES: tuple[Callable[[], None], ...] = (
    chase_overdue_cases,
    send_emails,
    send_webhooks,
    prune_notices,
    remove_what_is_old,
    count_what_ended,
)
