from typing import Any

from django.urls import path, re_path

from monitor.backtest.views import try_settings
from monitor.learning import views as learning
from monitor.learning.calibration import calibration
from monitor.operations.views import banner
from monitor.policies import views as policies
from monitor.run_page import views as runs
from monitor.run_page.live import RunConsumer
from monitor.wall.views import wall

urlpatterns = [
    path("runs/", runs.runs, name="runs"),
    path("runs/<int:run_id>/", runs.run_page, name="run"),
    path("runs/<int:run_id>/live/", runs.run_live, name="run_live"),
    path("runs/<int:run_id>/cancel/", runs.cancel, name="run_cancel"),
    path("runs/<int:run_id>/steps/<int:seq>/details/<int:number>/", runs.step_detail, name="run_detail"),
    path("runs/<int:run_id>/turns/<int:number>/", runs.turn_page, name="run_turn"),
    path("runs/<int:run_id>/mark/", runs.mark, name="run_mark"),
    path("wall/", wall, name="wall"),
    path("outage/", banner, name="outage"),
    path("workflows/<int:workflow_id>/calibration/", calibration, name="workflow_calibration"),
    path("triggers/", policies.triggers, name="triggers"),
    path("triggers/history/", policies.history, name="policy_history"),
    path("triggers/versions/<int:version_id>/", policies.version, name="policy_version"),
    path("triggers/backtest/", try_settings, name="backtest"),
    path("triggers/<int:workflow_id>/", policies.triggers, name="workflow_triggers"),
    path("triggers/<int:workflow_id>/history/", policies.history, name="workflow_policy_history"),
    path("triggers/<int:workflow_id>/backtest/", try_settings, name="workflow_backtest"),
    path("triggers/<int:workflow_id>/risk/", learning.learning, name="learning"),
    path("triggers/<int:workflow_id>/risk/outcome/", learning.outcome, name="learning_outcome"),
    path("triggers/<int:workflow_id>/risk/fit/", learning.fit, name="learning_fit"),
    path("triggers/<int:workflow_id>/risk/progress/", learning.progress, name="learning_progress"),
    path("triggers/<int:workflow_id>/risk/upload/", learning.upload, name="history_upload"),
    path("triggers/history/<int:file_id>/", learning.history_file, name="history_file"),
    path("triggers/recordings/<int:run_id>/", learning.recorded_run, name="recorded_run"),
]

_run_socket: Any = RunConsumer.as_asgi()
sockets = [re_path(r"^ws/runs/(?P<run_id>[0-9]{1,18})/$", _run_socket)]
