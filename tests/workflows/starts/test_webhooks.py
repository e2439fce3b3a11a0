import json
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from accounts import rates
from accounts.models import Tally
from accounts.refusal import Refused
from workflows.graph.fields import KINDS, InputField, validate_answers
from workflows.models import Entry, Run, Webhook, Workflow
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


@pytest.mark.parametrize(
    ("body", "kind", "cause"),
    [
        ({"firm": "Acme"}, "application/json", "It has only: firm"),
        ({"company_name": "Acme", "seats": "1,234"}, "application/json", "should be a number"),
        ({"Company Name": "A", "COMPANY NAME": "B"}, "application/json", "more than once"),
        ([1], "application/json", "one JSON object"),
        ("{", "application/json", "not valid JSON"),
        (b"\xff\xfe\xfd", "text/plain", "body"),
        ("a=1&" * 1001, FORM, "1,000 fields"),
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
        ("number", "1.234,50", 1234.5),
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
