from typing import Any

from django.urls import include, path, re_path

from handoffs import live, views
from handoffs.desk import views as desk
from handoffs.queue.urls import sockets as queue_sockets
from handoffs.takeover.views import take_over_page

_PARTS = ("queue", "teams", "deadlines", "notices", "learning", "summary", "talk")
urlpatterns = [
    path("runs/<int:run_id>/take-over/", take_over_page, name="take_over"),
    path("inbox/run/<int:run_id>/", views.case_of_run, name="case_of_run"),
    path("inbox/<int:handoff_id>/", views.case_page, name="case"),
    path("inbox/<int:handoff_id>/news/", desk.case_news, name="case_news"),
    path("inbox/<int:handoff_id>/notes/", desk.case_note, name="case_note"),
    path("inbox/<int:handoff_id>/look-up/", desk.case_lookup, name="case_lookup"),
    *(path("", include(f"handoffs.{part}.urls")) for part in _PARTS),
]

_case_socket: Any = live.CaseConsumer.as_asgi()
sockets = [*queue_sockets, re_path(r"^ws/inbox/(?P<handoff_id>[0-9]{1,18})/$", _case_socket)]
