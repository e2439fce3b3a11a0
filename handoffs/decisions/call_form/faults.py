"""What is wrong with a call's arguments, by field and in an operator's words."""

from collections.abc import Iterator
from typing import Any

from jsonschema import ValidationError
from jsonschema.exceptions import best_match

from workflows.lib.schema import CannotCheck, mistakes_in
from workflows.lib.values import Json, as_text, shorten

Path = tuple[str | int, ...]
EMPTY = "must be filled in."
_WORDS = {
    "minimum": "must be at least {}.",
    "maximum": "must be at most {}.",
    "exclusiveMinimum": "must be more than {}.",
    "exclusiveMaximum": "must be less than {}.",
    "multipleOf": "must be a multiple of {}.",
    "minLength": "must have {} or more characters.",
    "maxLength": "must have {} or fewer characters.",
    "minItems": "must have {} or more items.",
    "maxItems": "must have {} or fewer items.",
    "uniqueItems": "must not hold the same item twice.",
    "pattern": "is not written in the way that the tool expects.",
    "enum": "must be one of the choices.",
    "type": "is not the kind of value that the tool takes.",
}


def faults_in(schema: Json, arguments: Json) -> Iterator[tuple[Path, str]]:
    """Each completes a sentence that begins with the field's name."""
    try:
        errors = mistakes_in(arguments, schema)
    except CannotCheck:
        return  # the fault is the schema's, and `Tool.fault_in` says so when the call is tried
    for error in errors:
        yield from _worded(_cause(error))


def _cause(error: ValidationError) -> ValidationError:
    """Of alternatives, those for another type of value say nothing useful."""
    fitting = [one for one in error.context or () if one.validator != "type" or one.path]
    return best_match(fitting) or error


def _worded(error: Any) -> Iterator[tuple[Path, str]]:
    path = tuple(error.absolute_path)
    if error.validator == "required":
        yield from (((*path, key), EMPTY) for key in error.validator_value if key not in error.instance)
    else:
        words = _WORDS.get(error.validator, "cannot be used like this. The tool does not accept these values together.")
        yield path, words.format(shorten(as_text(error.validator_value), 40))
