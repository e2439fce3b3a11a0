import json
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import httpx2
import pytest
from hypothesis import given
from hypothesis import strategies as st

from accounts import rates
from accounts.models import Tally
from accounts.refusal import Refused
from tests.support.files import block, chain
from workflows.graph.fields import KINDS, InputField, validate_answers
from workflows.lib.numerals import Numeral
from workflows.lib.references import fill
from workflows.models import Entry, Run, Webhook, Workflow
from workflows.starts.deliveries import delivery_id
from workflows.starts.webhooks import match_fields

LEAD = [{"name": "Company name"}, {"name": "Seats", "kind": "number"}]
FORM = "application/x-www-form-urlencoded"


@pytest.fixture
def hook(publish, act, client):
    def make(*fields):
        workflow = publish(*fields)
        shown = act(workflow, "webhook:secret").context

        def send(body, kind="application/json", secret=shown["secret"], query="", **headers):
            body = body if isinstance(body, str | bytes) else json.dumps(body)
            headers["Authorization"] = f"Bearer {secret}"
            return client.generic("POST", shown["webhook_address"] + query, body, kind, headers=headers)

        send.workflow, send.secret = workflow, shown["secret"]
        return send

    return make


def inputs():
    return [entry.data["input"] for entry in Entry.objects.order_by("run_id")]


def test_json_and_forms_give_the_same_input_and_an_address_to_follow(hook, client):
    send = hook(*LEAD)
    reply = send({"companyName": "Acme", "SEATS": "12", "utm": "ad"})
    send("Company+Name=Acme&seats=12", FORM, secret="", query=f"?secret={send.secret}")
    send({"company_name": "Acme", "seats": 12}, FORM)
    assert inputs() == [{"company_name": "Acme", "seats": 12}] * 3
    assert reply.status_code == 201
    assert client.get(reply.json()["status_url"]).json() == reply.json()
    assert Run.objects.get(pk=reply.json()["id"]).via == "webhook"


def test_a_start_with_no_fields_takes_anything(hook):
    send = hook()
    send({"Message": "Hi", "from": "Ann"})
    send({"event": "paid"})
    assert inputs() == [{"message": "Hi", "from": "Ann"}, {"message": {"event": "paid"}, "event": "paid"}]


def test_the_secret_is_shown_once_stored_as_a_hash_and_replaceable(hook, act, builder):
    send = hook()
    assert send.secret not in builder.get(f"/workflows/{send.workflow.pk}/starts/").text + str(Webhook.objects.values())
    newer = act(send.workflow, "webhook:secret").context["secret"]
    assert [send({"message": "Hi"}, secret=one).status_code for one in (send.secret, "", newer)] == [401, 401, 201]
    act(send.workflow, "webhook:remove")
    assert send({"message": "Hi"}, secret=newer).status_code == 404


def test_the_same_idempotency_key_is_the_same_run(hook):
    send, key = hook(), {"Idempotency-Key": "lead-1"}
    assert send({"message": "Hi"}, **key).json() == send({"message": "Hi"}, **key).json()
    assert send({"message": "Other"}, **key).status_code == 409
    assert Run.objects.count() == 1


def in_header(name, **others):
    return lambda event: ({name: event, **others}, {"id": 1001})


SENDERS = {
    "GitHub": in_header("X-GitHub-Delivery"),
    "Shopify": in_header("X-Shopify-Webhook-Id"),
    "Shopify's event": in_header("X-Shopify-Event-Id"),
    "Standard Webhooks": in_header("webhook-id"),
    "Svix": in_header("svix-id"),
    "GitLab": in_header("X-Gitlab-Event-UUID"),
    "Twilio": in_header("I-Twilio-Idempotency-Token"),
    "Zendesk": in_header("X-Zendesk-Webhook-Invocation-Id"),
    "CloudEvents in headers": in_header("ce-id", **{"ce-source": "/shop"}),
    "CloudEvents": lambda event: ({}, {"specversion": "1.0", "source": "/shop", "id": event}),
    "Stripe": lambda event: ({}, {"id": f"evt_{event}", "object": "event", "data": {"object": {"id": "ch_1"}}}),
    "Slack": lambda event: ({}, {"type": "event_callback", "event_id": event}),
    "Intercom": lambda event: ({}, {"type": "notification_event", "id": f"notif_{event}"}),
    "PayPal": lambda event: ({}, {"id": f"WH-{event}", "event_type": "PAYMENT.CAPTURE.REFUNDED", "resource": {}}),
}


@pytest.mark.one_mode
def test_an_event_that_is_delivered_again_gives_its_first_run(hook):
    send = hook()
    for sender, delivery in SENDERS.items():
        replies = [
            send(body | {"attempt": attempt}, **headers) for attempt, (headers, body) in enumerate(map(delivery, "aab"))
        ]
        first, again, other = (reply.json()["id"] for reply in replies)
        assert first == again != other, sender
    assert Run.objects.count() == 2 * len(SENDERS)


@pytest.mark.one_mode
def test_events_that_only_share_an_id_are_told_apart():
    for record in ({"id": 7}, {"id": "evt_7", "type": "meeting"}, {"event_id": "7"}, {"id": "7", "object": "event"}):
        assert delivery_id({"X-Request-Id": "1", "X-Webhook-Id": "2", "webhook-id": " "}, record) == ""
    shopify = {"X-Shopify-Event-Id": "e", "X-Shopify-Topic": "orders/create"}
    deliveries = [
        (shopify, {"id": 1}),
        (shopify, {"id": 2}),
        *((shopify, {"inventory_item_id": item, "location_id": 1, "available": 5}) for item in (1, 2)),
        (shopify | {"X-Shopify-Topic": "orders/paid"}, {"id": 1}),
        *(({"X-Gitlab-Event-UUID": "e"}, {"object_kind": kind}) for kind in ("push", "note")),
        *(({"X-WC-Webhook-Delivery-ID": "e"}, {"id": order}) for order in (1, 2)),
        *(({"ce-id": "e", "ce-source": source}, {}) for source in ("/a", "/b")),
        *(({}, {"MessageSid": "SM1", "SmsStatus": status}) for status in ("sent", "delivered")),
    ]
    assert len({delivery_id(*delivery) for delivery in deliveries} - {""}) == len(deliveries)


@pytest.mark.one_mode
def test_a_refused_delivery_can_be_sent_again_and_each_workflow_gets_its_own_run(hook):
    send, other, headers = hook(*LEAD), hook(), {"X-GitHub-Delivery": "a"}
    lead = {"company_name": "Acme", "seats": 1}
    assert send({"firm": "Acme"}, **headers).status_code == 422
    assert send(lead, **headers).json()["id"] != other(lead, **headers).json()["id"]


@pytest.mark.one_mode
def test_slacks_check_of_the_address_is_answered_and_starts_nothing(hook):
    reply = hook()({"type": "url_verification", "challenge": "3eZb"})
    assert (reply.status_code, reply.json(), Run.objects.count()) == (200, {"challenge": "3eZb"}, 0)


@pytest.mark.real_processes
def test_deliveries_that_race_start_one_run(site):
    route = f"/workflows/{site.publish(chain(block('end', output='Seen.')))}/webhook"
    replaced, made = site.api("POST", route), site.api("POST", route)

    def deliver(attempt, secret=made["secret"]):
        event = {"id": "evt_1", "object": "event", "pending_webhooks": attempt}
        return httpx2.post(made["url"], params={"secret": secret}, json=event, timeout=30, trust_env=False)

    with ThreadPoolExecutor(8) as pool:
        replies = list(pool.map(deliver, range(8)))
    assert {(reply.status_code, reply.json()["id"]) for reply in replies} == {(201, replies[0].json()["id"])}
    assert (replaced["url"], deliver(0, replaced["secret"]).status_code) == (made["url"], 401)


@pytest.mark.parametrize(
    ("body", "kind", "cause"),
    [
        ({"firm": "Acme"}, "application/json", "It has only: firm"),
        ({"company_name": "Acme", "seats": "1,234"}, "application/json", "should be a number"),
        ({"Company Name": "A", "COMPANY NAME": "B"}, "application/json", "more than once"),
        ([1], "application/json", "one JSON object"),
        ("{", "application/json", "not valid JSON"),
        (b"\xff\xfe\xfd", "text/plain", "body"),
        ("a=1&" * 5001, FORM, "5,000 fields"),
        ("a=1", f"{FORM}; charset=latin-1", "UTF-8"),
        ("nonsense", "multipart/form-data", "not a form"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_refusal_names_its_cause_to_the_sender_and_the_builder(hook, builder, body, kind, cause):
    send = hook(*LEAD)
    reply = send(body, kind)
    assert reply.status_code == 422 and cause in reply.json()["detail"]
    assert cause in builder.get(f"/workflows/{send.workflow.pk}/starts/").text
    assert not Run.objects.exists()


def test_wrong_secrets_do_not_use_up_the_senders_requests(hook):
    send = hook()
    statuses = [send({}, secret="wrong").status_code for _ in range(rates.WRONG_SECRETS.limit + 1)]
    assert statuses[-2:] == [401, 429]
    assert send({"message": "Hi"}).status_code == 201
    Workflow.objects.update(is_archived=True)
    assert send({"message": "Hi"}).status_code == 409
    Tally.objects.update(count=rates.PER_WEBHOOK.limit)
    assert 0 < int(send({"message": "Hi"})["Retry-After"]) <= 60


@pytest.mark.one_mode
@pytest.mark.parametrize(
    ("kind", "sent", "read"),
    [
        ("number", "1.234,50", Numeral("1234.50")),
        ("number", "1.234", 1.234),
        ("number", "1" * 16, None),
        ("number", True, None),
        ("text", 123, "123"),
        ("text", "00123", "00123"),
        ("yes_no", "ON", True),
        ("yes_no", 0, False),
        ("date", "31/12/2030", "2030-12-31"),
        ("date", "2030-12-31T10:00:00Z", "2030-12-31"),
        ("date", "01/02/2030", None),
        ("choice", " gold ", "Gold"),
        ("files", [{"file": "abc"}], None),
    ],
)
def test_a_value_is_read_as_its_fields_kind_only_where_that_is_certain(kind, sent, read):
    fields = [InputField(name="A", kind=kind, options=["Gold"])]
    if read is None:
        with pytest.raises(Refused):
            match_fields(fields, {"a": sent})
    else:
        assert repr(match_fields(fields, {"A": sent})) == repr({"a": read})


@pytest.mark.one_mode
@given(
    st.sampled_from(list(KINDS)),
    st.none() | st.booleans() | st.integers() | st.text("0123456789.,-/T e", max_size=12) | st.lists(st.text()),
)
def test_whatever_is_let_through_fits_start(kind, value):
    fields, read = [InputField(name="A", kind=kind, options=["1"])], None
    with suppress(Refused):
        read = match_fields(fields, {"A": value})
    assert read is None or validate_answers(fields, read, "It") == read


def test_any_key_can_be_picked_and_a_decimal_keeps_its_digits(hook):
    hook()('{"Order Total": 249.90, "Message": "a", "message": "b"}')
    (sent,) = inputs()
    assert fill("{{start.order_total}} {{start.message}} {{start.Message}}", {"start": sent}).text == "249.90 b a"


def test_a_field_takes_the_key_of_its_very_name_among_several_alike():
    assert match_fields([InputField(name="Price (€)")], {"Price ($)": "1", "Price (€)": "2"}) == {"price": "2"}


def test_money_is_read_from_a_number_or_text_and_never_guessed():
    fields = [InputField(name="Total", kind="money", currency="EUR")]
    read = [match_fields(fields, {"total": sent})["total"] for sent in (12.5, "12,50", "£12.50")]
    assert read == [{"amount": "12.50", "currency": currency} for currency in ("EUR", "EUR", "GBP")]
    for sent in ("€1.500", {"amount": 1250, "currency": "EUR"}, True):
        with pytest.raises(Refused, match="should be an amount of money"):
            match_fields(fields, {"total": sent})
