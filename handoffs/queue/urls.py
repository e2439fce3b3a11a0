from typing import Any

from django.urls import path, re_path

from handoffs.queue import group_view, live, views
from handoffs.queue.filters import VIEWS

urlpatterns = [
    path("inbox/", views.inbox, {"view": "open"}, name="inbox"),
    *(path(f"inbox/{view}/", views.inbox, {"view": view}, name=f"inbox_{view}") for view in VIEWS if view != "open"),
    path("inbox/news/", views.inbox_news, name="inbox_news"),
    path("inbox/<int:handoff_id>/triage/", views.case_triage, name="case_triage"),
    path("inbox/<int:handoff_id>/group/", group_view.group, name="case_group"),
]

_inbox_socket: Any = live.InboxConsumer.as_asgi()
sockets = [re_path(r"^ws/inbox/$", _inbox_socket)]
