from typing import Any

from django.urls import path, re_path

from monitor.backtest.views import stream_backtest
from monitor.learning import views as learning
from monitor.learning.calibration import calibration_page
from monitor.operations.views import outage_banner
from monitor.policies import views as policies
from monitor.rule_editor import views as rules
from monitor.rule_proposals import views as proposals
from monitor.run_page import views as runs
from monitor.run_page.live import RunConsumer
from monitor.wall.views import wall

urlpatterns = [
    path("runs/", runs.run_list, name="runs"),
    path("runs/<int:run_id>/", runs.run_page, name="run"),
    path("runs/<int:run_id>/live/", runs.run_live, name="run_live"),
    path("runs/<int:run_id>/cancel/", runs.cancel_run_view, name="run_cancel"),
    path("runs/<int:run_id>/steps/<int:seq>/details/<int:number>/", runs.step_detail, name="run_detail"),
    path("runs/<int:run_id>/turns/<int:number>/", runs.turn_page, name="run_turn"),
    path("runs/<int:run_id>/mark/", runs.mark_right_or_wrong, name="run_mark"),
    path("wall/", wall, name="wall"),
    path("outage/", outage_banner, name="outage"),
    path("workflows/<int:workflow_id>/calibration/", calibration_page, name="workflow_calibration"),
    path("triggers/", policies.triggers_page, name="triggers"),
    path("triggers/history/", policies.policy_history_page, name="policy_history"),
    path("triggers/versions/<int:version_id>/", policies.policy_version_page, name="policy_version"),
    path("triggers/choices/", policies.stakes_choices, name="stakes_choices"),
    path("triggers/<int:workflow_id>/choices/", policies.stakes_choices, name="workflow_stakes_choices"),
    path("triggers/backtest/", stream_backtest, name="backtest"),
    path("triggers/<int:workflow_id>/", policies.triggers_page, name="workflow_triggers"),
    path("triggers/<int:workflow_id>/history/", policies.policy_history_page, name="workflow_policy_history"),
    path("triggers/<int:workflow_id>/backtest/", stream_backtest, name="workflow_backtest"),
    path("triggers/<int:workflow_id>/rules/", rules.rules_page, name="business_rules"),
    path("triggers/<int:workflow_id>/rules/edit/", rules.rule_page, name="business_rule"),
    path("triggers/<int:workflow_id>/rules/draft/", rules.redraw_rule, name="business_rule_draft"),
    path("triggers/<int:workflow_id>/rules/try/", rules.try_draft, name="business_rule_try"),
    path("triggers/<int:workflow_id>/rules/backtest/", rules.backtest_draft, name="business_rule_backtest"),
    path("triggers/<int:workflow_id>/rules/document/", proposals.document_page, name="rule_document"),
    path("triggers/<int:workflow_id>/rules/proposals/", proposals.proposals_page, name="rule_proposals"),
    path(
        "triggers/<int:workflow_id>/rules/proposals/backtest/",
        proposals.backtest_proposals,
        name="rule_proposals_backtest",
    ),
    path(
        "triggers/<int:workflow_id>/rules/proposals/<int:proposal_id>/", proposals.decide_proposal, name="rule_proposal"
    ),
    path("triggers/<int:workflow_id>/risk/", learning.learned_risk_page, name="learning"),
    path("triggers/<int:workflow_id>/risk/outcome/", learning.preview_outcome, name="learning_outcome"),
    path("triggers/<int:workflow_id>/risk/fit/", learning.start_fit, name="learning_fit"),
    path("triggers/<int:workflow_id>/risk/progress/", learning.fit_progress, name="learning_progress"),
    path("triggers/<int:workflow_id>/risk/upload/", learning.upload_history, name="history_upload"),
    path("triggers/history/<int:file_id>/", learning.history_file, name="history_file"),
    path("triggers/recordings/<int:run_id>/", learning.recorded_run_page, name="recorded_run"),
]

_run_socket: Any = RunConsumer.as_asgi()
sockets = [re_path(r"^ws/runs/(?P<run_id>[0-9]{1,18})/$", _run_socket)]
