from typing import Any

from django.urls import path, re_path

from handoffs.case_page import views as case_page
from handoffs.case_page.documents import case_document
from handoffs.case_page.live import CaseConsumer
from handoffs.due_times.views import due_times_page
from handoffs.inbox import views as inbox
from handoffs.inbox.filters import VIEWS
from handoffs.inbox.groups import group_page
from handoffs.inbox.live import InboxConsumer
from handoffs.learning.lessons import save_lesson
from handoffs.notices import channels
from handoffs.notices import views as notices
from handoffs.summary import views as summary
from handoffs.takeover import take_over_page
from handoffs.talk.conversation import case_talk
from handoffs.teams import views as teams

urlpatterns = [
    path("inbox/", inbox.inbox_page, {"view": "open"}, name="inbox"),
    *(path(f"inbox/{tab}/", inbox.inbox_page, {"view": tab}, name=f"inbox_{tab}") for tab in VIEWS if tab != "open"),
    path("inbox/news/", inbox.poll_inbox_updates, name="inbox_news"),
    path("inbox/run/<int:run_id>/", case_page.redirect_to_latest_case, name="case_of_run"),
    path("inbox/<int:handoff_id>/", case_page.case_page, name="case"),
    path("inbox/<int:handoff_id>/news/", case_page.poll_case_updates, name="case_news"),
    path("inbox/<int:handoff_id>/notes/", case_page.post_note, name="case_note"),
    path("inbox/<int:handoff_id>/look-up/", case_page.case_lookup, name="case_lookup"),
    path("inbox/<int:handoff_id>/document/", case_document, name="case_document"),
    path("inbox/<int:handoff_id>/triage/", inbox.case_triage, name="case_triage"),
    path("inbox/<int:handoff_id>/group/", group_page, name="case_group"),
    path("inbox/<int:handoff_id>/lesson/", save_lesson, name="case_lesson"),
    path("inbox/<int:handoff_id>/talk/", case_talk, name="case_talk"),
    path("inbox/<int:handoff_id>/bundle.<slug:extension>", summary.download, name="case_bundle"),
    path("inbox/<int:handoff_id>/briefing/", summary.briefing, name="case_briefing"),
    path("briefings/", summary.briefing_settings_page, name="briefings"),
    path("runs/<int:run_id>/take-over/", take_over_page, name="take_over"),
    path("teams/", teams.teams_page, name="teams"),
    path("teams/<int:pk>/", teams.team_page, name="team"),
    path("teams/<int:pk>/remove/", teams.remove_team, name="remove_team"),
    path("teams/rules/<int:pk>/remove/", teams.remove_rule, name="remove_rule"),
    path("notices/", notices.notices_page, name="notices"),
    path("notices/read/", notices.mark_read, name="mark_notices_read"),
    path("notices/unread/", notices.unread, name="unread_notices"),
    path("due-times/", due_times_page, name="deadlines"),
    path("due-times/notices/", channels.channels_page, name="notice_channels"),
    path("due-times/notices/mail/", channels.set_mailer, name="set_notice_mailer"),
    path("due-times/notices/<int:pk>/test/", channels.send_test_message, name="test_notice_webhook"),
    path("due-times/notices/<int:pk>/remove/", channels.remove_webhook, name="remove_notice_webhook"),
    path("due-times/notices/<int:pk>/retry/", channels.retry_deliveries, name="retry_notices"),
]

_inbox_socket: Any = InboxConsumer.as_asgi()
_case_socket: Any = CaseConsumer.as_asgi()
sockets = [re_path(r"^ws/inbox/$", _inbox_socket), re_path(r"^ws/inbox/(?P<handoff_id>[0-9]{1,18})/$", _case_socket)]
