"""The form of a message to Microsoft Teams. Nothing here reaches Teams itself."""

import pytest

from accounts.refusal import Refused
from accounts.secrets import encrypt
from handoffs.models.notice import Subscription
from handoffs.notices import webhooks
from workflows.lib import event_loop
from workflows.resources.connections import chat
from workflows.resources.connections.credential import Credential

pytestmark = pytest.mark.one_mode
TEAMS = "https://prod-15.uksouth.logic.azure.com:443/workflows/1/triggers/manual/paths/invoke?sig=1"


def lines_in(payload):
    cards = (one["content"] for one in payload.get("attachments", ()))
    return [run["text"] for card in cards for block in card["body"] for run in block["inlines"]]


@pytest.mark.parametrize(
    ("address", "is_teams"),
    [
        (TEAMS, True),
        ("https://default1.2.environment.api.powerplatform.com/powerautomate/automations/direct/1", True),
        ("https://chat.example/hooks/x.logic.azure.com", False),
    ],
)
def test_only_teams_gets_a_card_and_everyone_the_text(address, is_teams):
    payload = chat.chat_payload(address, "Q&A\n\n[Pay](https://shop.example)")
    assert lines_in(payload) == (["Q&A", "[Pay](https://shop.example)"] if is_teams else [])
    assert payload["text"].startswith("Q&amp;A")


def test_a_card_that_teams_would_take_and_drop_is_refused():
    with pytest.raises(Refused, match="at most 27,000 bytes"):
        chat.chat_payload(TEAMS, "é" * 14_000)


def test_notify_and_notices_both_send_the_card(mock, settings, monkeypatch):
    settings.HANDRAIL_PRIVATE_TARGETS, url = [mock.address], f"{mock.url}/tools/hook"
    monkeypatch.setattr(chat, "_TEAMS_HOSTS", ("127.0.0.1",))
    connection = Credential("Team", "chat", mock.address, {"secret": url})
    notices = Subscription(way=Subscription.Way.SLACK, encrypted_url=encrypt(url), encrypted_secret=encrypt(""))
    for sending in (chat.post_message(connection, "Paid", "1"), webhooks.post_text(notices, "New case", "2")):
        assert event_loop.submit(sending).result(30).outcome == "ok"
    assert list(map(lines_in, mock.calls("hook"))) == [["Paid"], ["New case"]]
