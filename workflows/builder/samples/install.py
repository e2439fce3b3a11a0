"""Each JSON file here is a sample: a workflow, its tables and its policy."""

import json
from importlib.resources import files

from workflows.builder.samples.data import install_with_data
from workflows.lib.values import Json
from workflows.models import InstalledSample, Workflow


def install_new_samples() -> list[tuple[Workflow, Json]]:
    """Returns each new workflow with its policy, which is the monitor's to store."""
    installed = set(InstalledSample.objects.values_list("name", flat=True))
    new = []
    for path in sorted(files("workflows.builder.samples").iterdir(), key=str):
        name = path.name.removesuffix(".json")
        if name != path.name and name not in installed:
            sample = json.loads(path.read_text("utf-8"))
            workflow = install_with_data(sample, files("workflows.builder.samples"), by=None)
            InstalledSample.objects.create(name=name, workflow=workflow)
            new.append((workflow, sample["policy"]))
    return new
