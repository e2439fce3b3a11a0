import json
import random

import pytest

from monitor.replay.command import MAX_POLICY_BYTES
from monitor.risk.examples import build_example
from monitor.risk.regression import fit_weights
from workflows.engine.events import ModelReplied
from workflows.engine.guard import Thinking

pytestmark = pytest.mark.one_mode


def test_a_score_of_unspaced_text_fits_in_a_policy_however_it_is_escaped():
    chance = random.Random(0)
    words = ["".join(chr(0x4E00 + chance.randrange(2000)) for _ in range(30)) for _ in range(4500)]
    replies = [ModelReplied("。".join(words[at : at + 90])) for at in range(0, len(words), 90)]
    weights = fit_weights([build_example([*replies, Thinking()], failed=n % 2 == 0, task=str(n)) for n in range(4)])
    assert len(weights.marks) > 1000
    assert len(json.dumps(weights.model_dump())) < MAX_POLICY_BYTES - 250_000  # the rest is for the trial
