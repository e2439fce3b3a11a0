"""What the builder tells the monitor, which keeps each workflow's policy."""

from django.dispatch import Signal

# No copy or import may exist without its safety settings.
workflow_duplicated = Signal()  # original, copy, by
workflow_imported = Signal()  # workflow, policy, by. A listener may refuse, and returns the settings that it left out.
workflow_exported = Signal()  # workflow, file: the JSON, to which a listener adds
# The draft has become `version`, to be published or tested, and its workflow is locked. A listener may refuse.
version_chosen = Signal()  # version
draft_analysed = Signal()  # workflow, file, analysis: the JSON for the canvas, to which a listener adds
