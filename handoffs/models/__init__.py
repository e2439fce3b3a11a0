"""The tables for cases, routing, due times, notices, briefings, retention and the dashboard."""

from handoffs.models import briefing as briefing
from handoffs.models import deadline as deadline
from handoffs.models import notice as notice
from handoffs.models import retention as retention
from handoffs.models import route as route
from handoffs.models import total as total
from handoffs.models.handoff import Handoff as Handoff
from handoffs.models.handoff import Priority as Priority
