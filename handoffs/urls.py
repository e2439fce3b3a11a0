from typing import Any

from django.urls import path, re_path

from handoffs.case_page import views as case_page
from handoffs.case_page.live import CaseConsumer
from handoffs.due_times.views import due_times
from handoffs.inbox import views as inbox
from handoffs.inbox.filters import VIEWS
from handoffs.inbox.groups import group
from handoffs.inbox.live import InboxConsumer
from handoffs.learning.views import save_lesson
from handoffs.notices import channels
from handoffs.notices import views as notices
from handoffs.summary import views as summary
from handoffs.takeover import take_over_page
from handoffs.talk.views import case_talk
from handoffs.teams import views as teams

urlpatterns = [
    path("inbox/", inbox.inbox, {"view": "open"}, name="inbox"),
    *(path(f"inbox/{view}/", inbox.inbox, {"view": view}, name=f"inbox_{view}") for view in VIEWS if view != "open"),
    path("inbox/news/", inbox.inbox_news, name="inbox_news"),
    path("inbox/run/<int:run_id>/", case_page.case_of_run, name="case_of_run"),
    path("inbox/<int:handoff_id>/", case_page.case_page, name="case"),
    path("inbox/<int:handoff_id>/news/", case_page.case_news, name="case_news"),
    path("inbox/<int:handoff_id>/notes/", case_page.case_note, name="case_note"),
    path("inbox/<int:handoff_id>/look-up/", case_page.case_lookup, name="case_lookup"),
    path("inbox/<int:handoff_id>/triage/", inbox.case_triage, name="case_triage"),
    path("inbox/<int:handoff_id>/group/", group, name="case_group"),
    path("inbox/<int:handoff_id>/lesson/", save_lesson, name="case_lesson"),
    path("inbox/<int:handoff_id>/talk/", case_talk, name="case_talk"),
    path("inbox/<int:handoff_id>/bundle.<slug:extension>", summary.download, name="case_bundle"),
    path("inbox/<int:handoff_id>/briefing/", summary.briefing, name="case_briefing"),
    path("briefings/", summary.settings_page, name="briefings"),
    path("runs/<int:run_id>/take-over/", take_over_page, name="take_over"),
    path("teams/", teams.teams, name="teams"),
    path("teams/<int:pk>/", teams.one_team, name="team"),
    path("teams/<int:pk>/remove/", teams.remove_team, name="remove_team"),
    path("teams/rules/<int:pk>/remove/", teams.remove_rule, name="remove_rule"),
    path("notices/", notices.notices, name="notices"),
    path("notices/read/", notices.mark_read, name="mark_notices_read"),
    path("notices/unread/", notices.unread, name="unread_notices"),
    path("due-times/", due_times, name="deadlines"),
    path("due-times/notices/", channels.channels, name="notice_channels"),
    path("due-times/notices/mail/", channels.set_mailer, name="set_notice_mailer"),
    path("due-times/notices/<int:pk>/test/", channels.try_webhook, name="test_notice_webhook"),
    path("due-times/notices/<int:pk>/remove/", channels.remove_webhook, name="remove_notice_webhook"),
    path("due-times/notices/<int:pk>/retry/", channels.retry, name="retry_notices"),
]

_inbox_socket: Any = InboxConsumer.as_asgi()
_case_socket: Any = CaseConsumer.as_asgi()
sockets = [re_path(r"^ws/inbox/$", _inbox_socket), re_path(r"^ws/inbox/(?P<handoff_id>[0-9]{1,18})/$", _case_socket)]
