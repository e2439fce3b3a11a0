"""A reply's keys and digits."""

import copy
import json
import random

import pytest

from workflows.fields import JsonText
from workflows.lib.references import MISSING, fill, look_up, only_paths, with_value
from workflows.lib.result import read_result
from workflows.lib.values import as_text, canonical, exact_name, reference_names


@pytest.mark.parametrize(
    ("key", "path"),
    [
        ("Ticket Number", "ticket_number"),
        ("@odata.count", "odata_count"),
        ("@odata.count", "odata.count"),
        ("user.name", "user.name"),
        ("Größe (cm)", "größe_cm"),
        ("Номер заказа", "номер_заказа"),
        ("注文 番号", "注文_番号"),
        ("$ref", "ref"),
    ],
)
def test_a_key_is_picked_by_its_words(key, path):
    assert fill(f"{{{{a.{path}.id}}}}", {"a": {key: {"id": 7}}}).value == 7


def test_keys_that_fold_alike_are_never_told_apart_by_their_order():
    values = {"a": {"Price ($)": 1, "Price (€)": 2}}
    euros = f"a.{exact_name('Price (€)')}"
    assert look_up("a.price", values) is MISSING
    assert look_up(euros, values) == look_up(euros, {"a": {"Price (€)": 2}}) == 2
    assert look_up("a.price", only_paths(values, [euros, "a.price"])) is MISSING


def test_any_key_can_be_picked_kept_and_replaced():
    chance = random.Random(14)
    for _ in range(500):
        keys = {"".join(chance.choices("aA_ .$€-ान0", k=chance.randrange(4))) for _ in range(6)}
        values = {"a": {key: number for number, key in enumerate(sorted(keys))}}
        for key, name in reference_names(values["a"]).items():
            assert fill(f"{{{{a.{name}}}}}", values).value == values["a"][key]
            assert only_paths(values, [f"a.{name}"]) == {"a": {key: values["a"][key]}}
            assert with_value(values, f"a.{name}", "new")["a"] == values["a"] | {key: "new"}


def test_a_decimal_keeps_its_digits_through_storage_and_is_a_number():
    chance, field = random.Random(14), JsonText()
    for _ in range(500):
        digits = f"{chance.randrange(-999, 10 ** chance.randrange(1, 20))}.{''.join(chance.choices('0005', k=6))}"
        text = f'{{"rows": [{{"é\\"": {digits}, "n": null}}], "ok": true}}'
        value = copy.deepcopy(field.from_db_value(field.get_prep_value(read_result(text))))
        assert as_text(value) == text
        assert value == json.loads(text)
        assert canonical(value) == canonical(json.loads(text))
