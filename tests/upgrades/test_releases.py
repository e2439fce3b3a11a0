"""What each release stored must open in all later ones. A released folder is never changed."""

import gzip
import json
from itertools import count
from pathlib import Path

import pytest

from tests.support.lived_in import REFUND
from tests.support.site import SiteRun

RELEASES = sorted(path.parent for path in Path(__file__).parent.glob("*/database.backup"))
LISTS = "inbox runs wall workflows lessons tables knowledge triggers teams people audit"


def stored_rows(release):
    """The cells of each row of its tables, read straight from its backup."""
    rows = []
    for line in map(json.loads, gzip.decompress((release / "database.backup").read_bytes()).splitlines()):
        if isinstance(line, dict):
            heading = line
        elif heading.get("table") == "workflows_row":
            rows.append(list(line[heading["columns"].index("cells")].values()))
    return rows


def test_the_first_release_is_kept():
    assert "0.1.0" in [release.name for release in RELEASES]


@pytest.mark.parametrize("release", RELEASES, ids=lambda release: release.name)
def test_all_that_a_release_stored_opens_and_its_waiting_runs_finish(release, empty_site):
    site = empty_site
    restored = site.command("restore", str(release / "database.backup"))
    assert restored.returncode == 0, restored.stderr
    site.up()
    cookies = {"Cookie": "; ".join(f"{name}={value}" for name, value in site.cookies("admin").items())}
    runs = []
    for number in count(1):
        status, run = site.send("GET", f"/runs/{number}")
        if status == 404:
            break
        runs.append(run)
        assert SiteRun(site, number).events()[0]["type"] == "run_started"
    cases, workflows = site.api("GET", "/handoffs")["items"], site.api("GET", "/workflows")["items"]
    assert len(runs) >= 12
    pages = [
        *(f"/{name}/" for name in LISTS.split()),
        *(f"/runs/{run['id']}/" for run in runs),  # each folds its whole journal
        *(f"/inbox/{case['id']}/" for case in cases),
        *(f"/workflows/{one['id']}/{tab}" for one in workflows for tab in ("", "cases/", "versions/", "memories/")),
    ]
    assert [page for page in pages if site.http.get(page, headers=cookies).status_code != 200] == []

    tables = site.api("GET", "/tables")["items"]
    opened = [list(row.values()) for one in tables for row in site.api("GET", f"/tables/{one['id']}/rows")["items"]]
    assert opened and opened == stored_rows(release)

    waiting = [SiteRun(site, case["run"]) for case in cases if case["status"] == "open"]
    (refund,) = [run for run in waiting if run.state()["parent"] is None]
    refund.decide("approve")
    assert "249" in refund.output()
    assert "249" in site.api("GET", "/tables/1/rows")["items"][2]["refunded"]
    waiting.remove(refund)
    for item in waiting:
        item.decide("finish", output="Right")
    assert len(SiteRun(site, waiting[0].state()["parent"]).output()) == 2

    file, policy = (json.loads((release / f"{name}.json").read_text()) for name in ("workflow", "policy"))
    run = site.start(site.publish(file, **policy), REFUND)
    assert run.case("complexity")
