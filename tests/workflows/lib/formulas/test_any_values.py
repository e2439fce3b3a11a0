import json
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.strategies import awkward
from workflows.lib.formulas.evaluate import Scope, evaluate
from workflows.lib.formulas.exact import FormulaError, as_json
from workflows.lib.formulas.functions import FUNCTIONS, OPERATORS
from workflows.lib.formulas.parse import parse

pytestmark = pytest.mark.one_mode
EDGES = st.sampled_from(["9e999", "1e-999", "-0", "9" * 30, -(10**29), "0001-01-01", "9999-12-31", "5%", 2, 0, "a b"])
VALUES = EDGES | awkward | st.lists(EDGES, max_size=3)


@settings(max_examples=settings().max_examples // 2)
@given(st.lists(VALUES, min_size=4, max_size=4))
def test_every_function_takes_any_values_of_a_run_or_refuses_them_by_name(values):
    names = [f"{{{{start.values.{place}}}}}" for place in range(4)]
    formulas = [f"{name}({', '.join(names[:count])})" for name in FUNCTIONS for count in range(5)]
    for formula in formulas + [f"{names[0]} {sign} {names[1]}" for sign in OPERATORS]:
        with suppress(FormulaError):
            result = as_json(evaluate(parse(formula), Scope({"start": {"values": values}})))
            assert len(json.dumps(result, allow_nan=False)) < 1_000_000
