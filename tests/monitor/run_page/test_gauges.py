import re

import pytest

from monitor.policies.store import set_policy
from tests.monitor.backtest.test_backtests import SCORE, words
from tests.support.learning import HelpDesk

pytestmark = pytest.mark.one_mode


def test_a_run_s_page_does_not_say_that_a_missing_score_records(mock, settings, signed_in):
    desk, admin = HelpDesk(mock, settings, signed_in), signed_in("admin")
    address = f"/runs/{desk.run('Where is A1?').pk}/"
    page = admin.get(address).text
    assert re.search(r"Likely to fail ?Not fitted", words(page))
    assert f'href="/triggers/{desk.workflow.pk}/">Change them' in page
    set_policy(desk.workflow, {"risk": {"score": SCORE}}, by=None)
    assert re.search(r"Likely to fail ?Records", words(admin.get(address).text))
