import json

import pytest

from monitor.replay.command import replay
from monitor.replay.fit_command import fit_files
from tests.support.recordings import as_lines, labelled_runs

pytestmark = pytest.mark.one_mode
UNSEEN = labelled_runs(20, seed=1, things=["sofa", "bike"])


@pytest.fixture
def fit(tmp_path, capsys):
    def run(runs, false_alarms=0.05, out="policy.json"):
        (tmp_path / "runs.jsonl").write_text(runs if isinstance(runs, str) else as_lines(runs))
        code = fit_files([tmp_path / "runs.jsonl"], tmp_path / out, false_alarms)
        return code, "".join(capsys.readouterr())

    return run


@pytest.fixture
def verdicts(tmp_path, capsys):
    def run(runs):
        (tmp_path / "new.jsonl").write_text(as_lines(runs))
        assert replay([tmp_path / "new.jsonl"], tmp_path / "policy.json", as_json=True) == 0
        return [json.loads(line) for line in capsys.readouterr().out.splitlines()]

    return run


def test_a_fitted_policy_stops_the_failures_of_new_tasks_before_their_write(fit, verdicts, tmp_path):
    assert fit(labelled_runs())[0] == 0
    assert (tmp_path / "policy.json").stat().st_mode & 0o777 == 0o600
    found = list(zip(UNSEEN, verdicts(UNSEEN), strict=True))
    assert not any(one["trigger"] for run, one in found if run["success"])
    assert {one["trigger"] for run, one in found if not run["success"]} == {"risk"}
    risks = {
        went_well: [one["risk"] for run, one in found if run["success"] == went_well] for went_well in (True, False)
    }
    assert 0 <= max(risks[True]) < min(risks[False]) <= 1


def test_only_the_messages_decide(fit, verdicts):
    fit(labelled_runs())
    assert verdicts(UNSEEN) == verdicts([{"id": run["id"], "messages": run["messages"]} for run in UNSEEN])


def test_a_score_that_does_not_beat_chance_never_acts(fit, verdicts):
    code, said = fit(labelled_runs(is_noise=True), false_alarms=0.5)
    assert code == 0 and "does not beat chance" in said
    assert not any(one["trigger"] for one in verdicts(UNSEEN))


def test_the_same_runs_give_the_same_policy(fit, tmp_path):
    fit(labelled_runs())
    fit(labelled_runs(), out="again.json")
    assert (tmp_path / "policy.json").read_text() == (tmp_path / "again.json").read_text()


def test_runs_with_nothing_in_them_can_be_fitted(fit):
    assert fit([run | {"messages": []} for run in labelled_runs()])[0] == 0


@pytest.mark.parametrize(
    ("runs", "options", "told"),
    [
        (labelled_runs(12), {}, "more runs that"),
        ([run | {"success": True} for run in labelled_runs()], {}, "add 10 more runs that failed"),
        ([run | {"success": None} for run in labelled_runs()], {}, 'no "success"'),
        (labelled_runs(things=["lamp"]), {}, "all of 1 task"),
        (as_lines(labelled_runs()) + '{"id": 1, "messages": \n', {}, "runs.jsonl:73: this line is not valid JSON"),
        ("", {}, "holds no runs"),
        (labelled_runs(), {"false_alarms": 5}, "For 5%, write 0.05"),
        (labelled_runs(), {"false_alarms": float("nan")}, "For 5%, write 0.05"),
        (labelled_runs(), {"out": "nowhere/policy.json"}, "a folder that exists"),
        (labelled_runs(), {"out": "runs.jsonl"}, "holds the runs"),
    ],
    ids=lambda value: value[:20] if isinstance(value, str) else "",
)
def test_what_cannot_be_fitted_is_told_and_writes_nothing(fit, tmp_path, runs, options, told):
    (tmp_path / "policy.json").write_text("earlier")
    code, said = fit(runs, **options)
    assert code == 1 and told in said
    assert sorted(path.name for path in tmp_path.iterdir()) == ["policy.json", "runs.jsonl"]
    assert (tmp_path / "policy.json").read_text() == "earlier"
