import time

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from workflows.agent.lessons.personal_details import PersonalDetails

pytestmark = pytest.mark.one_mode


NAMES = st.tuples(*map(st.sampled_from, ("BKLMZÉ", "aeiouü", "bkrvz", "aeiou", "knvz"))).map("".join)


@st.composite
def details(draw):
    """A field that could hold it, the detail, the ways an operator might write it, and what must not survive."""
    first, last, digits = draw(NAMES), draw(NAMES), str(draw(st.integers(10**9, 10**10 - 1)))
    four, whole, cents = digits[:4], digits[:3], digits[8:]
    phone = f"{digits[:3]}-{digits[3:6]}-{digits[6:]}"
    email = f"{first}.{last}@example.com".lower()
    choices = [
        ("customer", f"{first} {last}", [f"{first} {last}", last.upper(), first.lower(), f"{last}'s"], [first, last]),
        ("email", email, [email, email.upper(), last], [first, last, "example.com"]),
        ("phone", phone, [phone, digits, f"+1 ({digits[:3]}) {digits[3:6]} {digits[6:]}", digits[6:]], [digits[6:]]),
        ("order_id", f"A-{four}", [f"A-{four}", f"a{four}", f"#{four}", four, f"A-\u200b{four}"], [four]),
        ("total", f"{whole}.{cents}", [f"${whole}.{cents}", f"{whole},{cents} €", f"{whole}.{cents}"], [whole]),
        ("price", f"${whole}.00", [whole, f"£{whole}", f"{whole}.0", f"{whole}USD"], [whole]),
        ("address", f"{whole} {last} Road", [f"{whole} {last} Road", f"{whole} {last.lower()} rd"], [whole, last]),
    ]
    field, value, ways, secrets = draw(st.sampled_from(choices))
    return field, value, draw(st.sampled_from(ways)), secrets


@settings(max_examples=400)
@given(details(), st.integers(0, 3), st.sampled_from(["Check {} first.", "{} is wrong", "Ask ({}), then stop", "“{}”"]))
def test_a_detail_is_taken_out_however_it_came_and_however_it_is_written(detail, place, sentence):
    field, value, written, secrets = detail
    known = PersonalDetails()
    source = [{field: value}, {"rows": [{"about": {field: value}}]}, f"It is for {value}, thanks.", f"{value} here"]
    known.gather(source[place], is_prose=place > 1)
    text = sentence.format(written)
    assert known.found_in(text), "an edit that puts it back is refused"
    cleared = known.redact(text)
    assert not any(secret.casefold() in cleared.casefold() for secret in secrets), cleared
    assert cleared.startswith(sentence.partition("{")[0])
    assert cleared.endswith(sentence.partition("}")[2])


@given(st.text(), st.text("aA1 9-.,@$#[]()_é"))
def test_what_has_been_cleared_is_never_refused(source, text):
    known = PersonalDetails()
    known.gather({"name": source, "message": text}, is_prose=True)
    assert known.found_in(known.redact(f"{source} {text}")) == []


@pytest.mark.parametrize(
    ("source", "text", "expected"),
    [
        ("my name is ana silva", "Call ana silva.", "Call [a name]."),
        ({"first_name": "Will"}, "Will will wait.", "[a name] will wait."),
        ({"items": [{"name": "Kettle", "count": 3}]}, "Try the kettle 3 times.", "Try the kettle 3 times."),
        ({"price": 50}, "Refunds under $50 are fine.", "Refunds under $50 are fine."),
        ("Hello", "The right order is A-1006.", "The right order is [an ID]."),
        ("Hello", "Her husband Tom Varga called.", "Her husband [a name] called."),
        ("Booking HXDUBJ please", "Use hxdubj with get_order.", "Use [an ID] with get_order."),
        ("The service answered 409 Conflict: locked", "On a 409 conflict, wait.", "On a 409 conflict, wait."),
    ],
)
def test_rules_survive_and_details_do_not(source, text, expected):
    known = PersonalDetails()
    known.allow("You may refund up to $50.")
    known.gather(source, is_prose=isinstance(source, str))
    assert known.redact(text) == expected


@pytest.mark.parametrize("unit", ["a", "1", "a-", "1,", "1.", "a.", "1 ", "A ", "a1", "a@", "1-", "_"])
def test_long_odd_text_is_read_quickly(unit):
    known, began = PersonalDetails(), time.process_time()
    known.gather(unit * 25_000, is_prose=True)
    known.redact(unit * 25_000)
    assert time.process_time() - began < 3
