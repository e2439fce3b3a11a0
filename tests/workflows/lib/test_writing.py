from decimal import Decimal

import pytest

from workflows.lib.region import NO_REGION, Region
from workflows.lib.writing import written

pytestmark = pytest.mark.one_mode
EUROS = {"amount": "1300.00", "currency": "EUR"}


@pytest.mark.parametrize(
    ("value", "plain", "german"),
    [
        (0.00004, "0.00004", "0,00004"),
        (1e21, "1000000000000000000000", "1000000000000000000000"),
        (2030, "2030", "2030"),
        (3.0, "3", "3"),
        (Decimal("249.90"), "249.90", "249,90"),
        ("1.300", "1.300", "1.300"),
        (False, "No", "No"),
        (None, "", ""),
        (EUROS, "€1,300.00", "1.300,00\u00a0€"),
        ("2030-04-03", "2030-04-03", "03.04.2030"),
        ("2030-14-03", "2030-14-03", "2030-14-03"),
        (["Pan", 1.5], "Pan\n1.5", "Pan\n1,5"),
        ([{"item": "Pan", "in_stock": True}], "Item: Pan, In stock: Yes", "Item: Pan; In stock: Yes"),
        ({"sizes": [1, 2], "to": {"town": "Ulm"}}, "Sizes: 1, 2\nTo: (Town: Ulm)", "Sizes: 1; 2\nTo: (Town: Ulm)"),
        ([{"file": "0" * 32, "name": "a.pdf", "size": 3}], "a.pdf", "a.pdf"),
    ],
)
def test_a_value_is_written_for_its_reader(value, plain, german):
    assert (written(value, NO_REGION), written(value, Region("de_DE"))) == (plain, german)
