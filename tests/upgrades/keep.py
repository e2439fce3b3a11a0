"""Not collected with the tests: `scripts/keep-fixtures` runs it, as the last step before a release."""

import json
from importlib.metadata import version
from pathlib import Path

from console.backups.dump import take_backup
from monitor.policies.store import policy_for
from tests.support.files import block
from tests.support.lived_in import REFUND, Shop
from tests.support.sharing import share_openly
from tests.support.teams import published, started
from workflows.resources.uploads import store_upload
from workflows.starts.schedules import pause_schedule, set_schedule
from workflows.starts.timing import Timing


def test_this_release_is_kept(transactional_db):
    shop, folder = Shop(), Path(__file__).parent / version("handrail")
    shop.serve("C-100001", "Example")
    shop.chat("C-100002", REFUND)
    shop.send_papers("C-100003", store_upload("one.txt", b"One"), store_upload("two.txt", b"Two"))
    started(published(block("wait", amount=300, unit="days"), block("end", output="Later"), name="Reminder"))
    share_openly(shop.desk, "chat", shop.admin)
    set_schedule(shop.desk, Timing(), {"message": "Hello"}, shop.admin)
    pause_schedule(shop.desk, shop.admin)

    folder.mkdir(exist_ok=True)
    (folder / "database.backup").unlink(missing_ok=True)
    take_backup(folder / "database.backup")
    policy = {kind: settings.model_dump(mode="json") for kind, settings in policy_for(shop.desk.pk).items()}
    for name, content in (("workflow", shop.desk.published.file.as_json()), ("policy", policy)):
        (folder / f"{name}.json").write_text(json.dumps(content, indent=1, ensure_ascii=False) + "\n")
