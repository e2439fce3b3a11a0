"""A tool's inputs in JSON Schema: whether they are well described, and whether arguments fit, in bounded time."""

import json
import re
from collections.abc import Callable, Iterator
from contextvars import ContextVar
from fractions import Fraction
from functools import cache, lru_cache
from typing import Any

import pydantic_core
from jsonschema import Draft202012Validator, SchemaError, ValidationError
from jsonschema.validators import extend, validator_for
from referencing import Registry
from referencing.exceptions import Unresolvable

from workflows.lib.cpu_budget import CpuBudget
from workflows.lib.values import Json, objects_in, shorten

SECONDS = 2
Errors = Iterator[ValidationError]
Keyword = Callable[[Any, Any, Any, Json], Errors | None]
_cpu_budget: ContextVar[CpuBudget] = ContextVar("effort")


class CannotCheck(Exception):
    """Arguments could not be checked against a schema. The text says why, and begins with no capital."""


def schema_problem(parameters: Json) -> str:
    if parameters.get("type", "object") != "object":
        return "its inputs must be named fields"
    return _problem_in_schema_json(json.dumps(parameters))


def validation_errors(arguments: Json, schema: Json) -> list[ValidationError]:
    """Every way in which the arguments do not fit the schema. Raises CannotCheck."""
    too_slow = f"checking them takes over {SECONDS} seconds. Send fewer values, or describe the inputs more simply."
    _cpu_budget.set(CpuBudget(SECONDS, CannotCheck(too_slow)))
    validator = _time_limited_validator(json.dumps(schema))
    try:
        return list(validator.iter_errors(arguments))
    except (Unresolvable, RecursionError):
        raise CannotCheck(
            "the tool's description of its inputs refers to something that it does not contain."
        ) from None
    except (TypeError, AttributeError, ValueError, ArithmeticError, LookupError, pydantic_core.SchemaError):
        # A $ref can lead to a part that was never checked as a schema.
        raise CannotCheck("the tool's inputs are not described correctly.") from None


@lru_cache(256)
def _time_limited_validator(text: str) -> Any:
    """A validator for the schema in JSON `text` that checks the CPU budget at each keyword and fetches no $ref."""
    schema = json.loads(text)
    kind = _time_limited_validator_class(validator_for(schema, Draft202012Validator))
    # Wherever jsonschema meets `$schema`, it goes back to its own keywords.
    for part in objects_in(schema):
        if isinstance(part.get("$schema"), str):
            del part["$schema"]
    # An empty registry, because the default one fetches any address that a $ref names.
    return kind(schema, registry=Registry())


@lru_cache(256)  # it takes milliseconds, and every save of a draft asks again
def _problem_in_schema_json(text: str) -> str:
    schema = json.loads(text)
    try:
        validator_for(schema, Draft202012Validator).check_schema(schema)
    except SchemaError as error:
        return f"its inputs are not described correctly ({shorten(error.message, 200)})"
    except (TypeError, AttributeError, ValueError, OverflowError, RecursionError):
        return "its inputs are not described correctly (check $schema and each pattern)"
    if '"patternProperties":' in text and '"unevaluatedProperties":' in text:
        return "its inputs use both patternProperties and unevaluatedProperties. Use additionalProperties instead"
    budget = CpuBudget(SECONDS, CannotCheck("its inputs have too many large patterns. Take some out"))
    for pattern in _regex_patterns_in(schema):
        try:
            budget.check()
            _matcher(pattern)
        except CannotCheck as reason:
            return str(reason)
        except pydantic_core.SchemaError:
            return (
                f"its inputs have a pattern that cannot be checked quickly ({shorten(pattern, 60)}). "
                "Write it without look-arounds, back-references or very large counts"
            )
    return ""


def _regex_patterns_in(schema: Json) -> Iterator[str]:
    for part in objects_in(schema, skipping=("default", "const", "enum", "examples")):
        if isinstance(part.get("pattern"), str):
            yield part["pattern"]
        if isinstance(part.get("patternProperties"), dict):
            yield from part["patternProperties"]


@lru_cache(256)
def _matcher(pattern: str) -> Callable[[str], bool]:
    """Compile with Rust's linear-time engine. In Python's, ^(\\w+ ?)*$ on one sentence stops the process for hours."""
    try:
        return _rust_regex(pattern)
    except pydantic_core.SchemaError:
        # With the letters of every alphabet, \w{1,255} is too large for it. In JSON Schema, \w is these alone.
        return _rust_regex(re.sub(r"\\.", lambda found: "[A-Za-z0-9_]" if found[0] == r"\w" else found[0], pattern))


def _rust_regex(pattern: str) -> Callable[[str], bool]:
    schema = pydantic_core.core_schema.str_schema(pattern=pattern, regex_engine="rust-regex")
    return pydantic_core.SchemaValidator(schema).isinstance_python


@cache
def _time_limited_validator_class(draft: Any) -> Any:
    def check_additional_properties(checker: Any, rule: Any, value: Any, schema: Json) -> Errors:
        if isinstance(value, dict) and (patterns := schema.get("patternProperties")):
            matched: Json = {name: {} for name in value if any(_matcher(pattern)(name) for pattern in patterns)}
            schema = {"properties": schema.get("properties", {}) | matched}
        yield from draft.VALIDATORS["additionalProperties"](checker, rule, value, schema)

    overrides = {
        "additionalProperties": check_additional_properties,
        "multipleOf": _check_multiple_of,
        "pattern": _check_pattern,
        "patternProperties": _check_pattern_properties,
        "uniqueItems": _check_unique_items,
    }
    keywords = {name: _with_budget_check(keyword) for name, keyword in (draft.VALIDATORS | overrides).items()}
    return extend(draft, keywords)  # type: ignore[no-untyped-call]


def _with_budget_check(keyword: Keyword) -> Keyword:
    def timed(checker: Any, rule: Any, value: Any, schema: Json) -> Errors | None:
        _cpu_budget.get().check()
        return keyword(checker, rule, value, schema)

    return timed


def _check_multiple_of(checker: Any, step: float, value: Any, _schema: Json) -> Errors:
    """Check `multipleOf` with fractions, because in floating point 19.99 is no multiple of 0.01."""
    if checker.is_type(value, "number") and Fraction(str(value)) % Fraction(str(step)):
        yield ValidationError(f"{value} is not a multiple of {step}")


def _check_pattern(_checker: Any, pattern: str, value: Any, _schema: Json) -> Errors:
    if isinstance(value, str) and not _matcher(pattern)(value):
        yield ValidationError(f"{value!r} does not match {pattern!r}")


def _check_pattern_properties(checker: Any, rules: Json, value: Any, _schema: Json) -> Errors:
    for pattern, rule in rules.items() if isinstance(value, dict) else ():
        _cpu_budget.get().check()
        for name in filter(_matcher(pattern), value):
            yield from checker.descend(value[name], rule, path=name, schema_path=pattern)


def _check_unique_items(_checker: Any, is_wanted: bool, value: Any, _schema: Json) -> Errors:
    """Check `uniqueItems` by hashing, because jsonschema compares each object with every other."""
    if is_wanted and isinstance(value, list) and len(set(map(_equality_key, value))) < len(value):
        yield ValidationError(f"{value!r} has non-unique elements")


def _equality_key(value: Any) -> object:
    """A hashable form of a JSON value: equal for 1 and 1.0, and not for 1 and true."""
    if isinstance(value, dict):
        return frozenset((name, _equality_key(part)) for name, part in value.items())
    return tuple(map(_equality_key, value)) if isinstance(value, list) else (isinstance(value, bool), value)
