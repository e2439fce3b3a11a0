"""Workflows from before values had kinds work out what they did then, with or without a region."""

import gzip
import json
from collections import defaultdict
from pathlib import Path

import pytest

from tests.support.files import block, chain
from workflows.blocks import settings_of
from workflows.engine.run_values import RunValues
from workflows.graph.file import read_workflow
from workflows.lib.references import REFERENCE, fill
from workflows.lib.region import Region
from workflows.models import Workspace

pytestmark = pytest.mark.one_mode
BACKUPS = sorted((Path(__file__).parent.parent / "upgrades").glob("*/database.backup"))
REGIONS = ["", "de_DE"]
CELLS = {"weight": "1.250", "price": "19.90", "fee": "£150", "day": "2030-04-03", "id": "00123"}
# What each gave in the release before, from a reply with these values.
RESULTS = {
    "<weight> * 2": 2.5,
    "<price> * 3": 59.7,
    "<fee> + 1": 151,
    '"1.234,50 €" * 20%': 246.9,
    "1 / 10000000": "0.0000001",
    '<id> & "/" & <day> & "/" & 0.5': "00123/2030-04-03/0.5",
    "ADD_MONTHS(<day>, 1)": "2030-05-03",
    "AND(<id> <> 123, <weight> < 2, <fee> = 150)": True,
}


def tables_in(backup):
    tables = defaultdict(list)
    with gzip.open(backup) as lines:
        for line in map(json.loads, lines):
            if isinstance(line, dict):
                heading = line
            else:
                tables[heading["table"]].append(dict(zip(heading["columns"], line, strict=True)))
    return tables


@pytest.mark.parametrize("region", REGIONS)
@pytest.mark.parametrize("backup", BACKUPS, ids=lambda path: path.parent.name)
def test_each_released_run_would_end_with_the_result_that_it_had(backup, region):
    tables, outputs, ends = tables_in(backup), defaultdict(dict), {}
    files = {version["id"]: read_workflow(version["content"]) for version in tables["workflows_version"]}
    for entry in tables["workflows_entry"]:
        if entry["type"] == "block_finished":
            outputs[entry["run_id"]][entry["data"]["block"]] = entry["data"]["output"]
            ends[entry["run_id"]] = entry["data"]["block"]
    succeeded = [run for run in tables["workflows_run"] if run["status"] == "succeeded"]
    assert len(succeeded) >= 5
    for run in succeeded:
        values = RunValues(outputs[run["id"]], files[run["version_id"]], Region(region))
        template = settings_of(values.file.block[ends[run["id"]]]).output
        result = fill(template, values.outputs) if REFERENCE.fullmatch(template) else values.write(template)
        assert result.value == run["output"]


@pytest.mark.parametrize("region", REGIONS)
def test_released_formulas_and_rules_give_the_same_values(site, mock, region):
    mock.tools["row"] = lambda _: CELLS
    formulas = list(RESULTS)
    for name in CELLS:
        formulas = [formula.replace(f"<{name}>", f"{{{{http.result.{name}}}}}") for formula in formulas]
    rows = [{"name": f"r{at}", "formula": formula} for at, formula in enumerate(formulas)]
    rules = [
        {"value": "{{http.result.weight}}", "test": "under", "against": "1.5"},
        {"value": "{{http.result.fee}}", "test": "over", "against": "149.99"},
        {"value": "{{http.result.id}}", "test": "none_of", "against": "123,124"},
    ]
    file = chain(
        block("http", url=f"{mock.url}/tools/row", method="POST", effect="read"),
        block("calculate", rows=rows),
        block("condition", rules=rules),
        block(
            "end", gives="fields", fields=[{"name": r["name"], "value": f"{{{{calculate.{r['name']}}}}}"} for r in rows]
        ),
        beside=[block("other", "end", output="A rule went the other way.")],
        links=[("condition", "no", "other")],
    )
    workflow = site.publish(file)
    Workspace.objects.create(region=region)
    assert list(site.start(workflow).output().values()) == list(RESULTS.values())
