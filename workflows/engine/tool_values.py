"""A tool's money and dates, between the run and the service.

In the run, and so for the model, the limit, the monitor and the operator, an amount is money. It becomes the service's
figure, such as 13000 cents, only as it is sent.
"""

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from copy import deepcopy
from dataclasses import dataclass, field
from decimal import Decimal
from typing import Any

from jsonschema import ValidationError

from workflows.graph.file import DateValue, MoneyValue
from workflows.lib.documents.errors import AmbiguousValue, BadInput
from workflows.lib.documents.notation import read_date, read_money
from workflows.lib.formulas.coercion import region_of
from workflows.lib.minor_units import from_units, minor_places, to_units
from workflows.lib.money import Money
from workflows.lib.numerals import parse_decimal
from workflows.lib.region import NO_REGION, Region
from workflows.lib.values import Json, as_text, in_words, objects_in, shorten

Place = tuple[str | int, ...]
_FIGURE = re.compile(r"-?[0-9]{1,30}(\.[0-9]{1,30})?")
_SPEAKS_OF_CENTS = re.compile(r"\b(cents?|pence|hundredths|(smallest|minor|lowest)\b)", re.IGNORECASE)
_BOUNDS = {"minimum": "at least", "maximum": "at most", "exclusiveMinimum": "over", "exclusiveMaximum": "under"}


@dataclass(frozen=True)
class ToolValues:
    """`inputs` and `reply` are keyed by dotted names, which pass through lists. `schema` is the service's own."""

    inputs: Mapping[str, MoneyValue | DateValue] = field(default_factory=dict)
    reply: Mapping[str, MoneyValue] = field(default_factory=dict)
    schema: Json = field(default_factory=dict)

    def read(self, arguments: Json) -> Json:
        """The arguments with each amount as money and each date in ISO form. One that cannot be read stays as it is.

        Only text that the workspace's staff typed comes with a region to settle it.
        """
        read = deepcopy(arguments) if self.inputs else arguments
        for _, kind, place in self._places(read):
            with suppress(BadInput):
                region = region_of(_get(read, place))
                if isinstance(kind, DateValue):
                    _put(read, place, _read_day(_get(read, place), region))
                else:
                    _put(read, place, self._read_money(read, place, kind, region).as_json())
        return read

    def for_service(self, arguments: Json) -> Json:
        """The arguments as the service takes them. Raises BadInput, which names the input."""
        sent = deepcopy(arguments) if self.inputs else arguments
        for name, kind, place in self._places(sent):
            try:
                if isinstance(kind, DateValue):
                    _put(sent, place, _read_day(_get(sent, place), NO_REGION))
                else:
                    figure = f"{to_units(self._read_money(sent, place, kind, NO_REGION), kind.units):f}"
                    _put(sent, place, _as_type_of(input_schema(self.schema, name), figure))
            except BadInput as error:
                raise BadInput(f"{_label(place)}: {error}") from None
        return sent

    def from_service(self, reply: Any, arguments: Json) -> Any:
        """The reply with money for the parts named as money, and for cents that only repeat an input of that name."""
        if not isinstance(reply, dict | list):
            return reply
        reply, given, sent = deepcopy(reply), self.read(arguments), self.for_service(arguments)
        for name, kind in self.reply.items():
            for place in list(_find(reply, name)):
                code = kind.currency or as_text(_get(reply, _beside(place, kind.currency_from))).strip().upper()
                if _FIGURE.fullmatch(figure := as_text(_get(reply, place))) and minor_places(code) is not None:
                    _put(reply, place, from_units(Decimal(figure), code, kind.units).as_json())
        repeated = {
            (place[-1], as_text(_get(sent, place))): _get(given, place)
            for _, input_kind, place in self._places(given)
            if isinstance(input_kind, MoneyValue) and input_kind.units != "decimal"
        }
        for holder in [part for part in objects_in(reply) if not Money.from_json(part)] if repeated else ():
            for key, value in holder.items():
                money = None if isinstance(value, dict | list) else repeated.get((key, as_text(value)))
                if money and as_text(holder.get("currency", money["currency"])).upper() == money["currency"]:
                    holder[key] = dict(money)
        return reply

    def describe_misfit(self, error: ValidationError, arguments: Json) -> str:
        """A schema's complaint about cents, in terms of the money that was given. "" for any other complaint."""
        given = self.read(arguments)
        for _, kind, place in self._places(given):
            money = Money.from_json(_get(given, place))
            if money and isinstance(kind, MoneyValue) and place == tuple(error.absolute_path):
                if (words := _BOUNDS.get(str(error.validator))) is None:
                    return f"the service does not take {money.written(NO_REGION)}"
                bound = from_units(Decimal(str(error.validator_value)), money.currency, kind.units)
                return f"it must be {words} {bound.written(NO_REGION)}, not {money.written(NO_REGION)}"
        return ""

    def schema_for(self, parameters: Json, *, is_form: bool) -> Json:
        """The inputs as a model is told of them, or as an operator's form asks for them."""
        shown = deepcopy(parameters) if self.inputs else parameters
        for name, kind in self.inputs.items():
            if (part := input_schema(shown, name)) is None:
                continue
            about = as_text(part.get("description"))
            if isinstance(kind, MoneyValue) and kind.units != "decimal":
                about = " ".join(said for said in re.split(r"(?<=\.)\s+", about) if not _SPEAKS_OF_CENTS.search(said))
            kept = {"title": part["title"]} if "title" in part else {}
            part.clear()
            if is_form:
                part |= kept | {"description": about, "x-kind": kind.kind, "x-currency": getattr(kind, "currency", "")}
            else:
                told = f"{about.rstrip('.')}. {_how_to_give(kind)}" if about else _how_to_give(kind)
                is_number = isinstance(kind, MoneyValue) and (kind.currency or kind.currency_from)
                part |= {"type": "number" if is_number else "string", "description": told}
        return shown

    def fault(self) -> str:
        """What is wrong with these settings, worded to follow "The tool “name” …"."""
        for name in self.inputs:
            if input_schema(self.schema, name) is None:
                return f"has no input “{name}”, which is set as money or a date. Choose another"
        for name, kind in (*self.inputs.items(), *self.reply.items()):
            if isinstance(kind, MoneyValue) and bool(kind.currency) == bool(kind.currency_from):
                return f"needs one currency for “{in_words(name)}”. Choose it, or what it comes from"
            if isinstance(kind, MoneyValue) and kind.currency and minor_places(kind.currency) is None:
                return f"has “{kind.currency}” as the currency of “{in_words(name)}”. Choose one such as EUR"
        for name, kind in self.inputs.items():
            if isinstance(kind, DateValue):
                continue
            if kind.currency_from in self.inputs or input_schema(self.schema, kind.currency_from or name) is None:
                return f"takes the currency of “{in_words(name)}” from no input that can hold one. Choose another"
            is_whole = (input_schema(self.schema, name) or {}).get("type") == "integer"
            if is_whole and kind.units == "decimal" and minor_places(kind.currency) != 0:
                return f"takes “{in_words(name)}” as a whole number. Send it in cents, or make it a number"
        return ""

    def _places(self, arguments: Json) -> Iterator[tuple[str, MoneyValue | DateValue, Place]]:
        for name, kind in self.inputs.items():
            yield from [(name, kind, place) for place in _find(arguments, name)]

    def _read_money(self, arguments: Json, place: Place, kind: MoneyValue, region: Region) -> Money:
        """The amount at a place, in the tool's currency. If that is to come from an empty input, it is filled in."""
        value, source = _get(arguments, place), _beside(place, kind.currency_from)
        named = as_text(_get(arguments, source)).strip() if kind.currency_from else kind.currency
        if named and minor_places(named.upper()) is None:
            raise BadInput(f"“{shorten(named, 40)}” is not a currency. Give its code, such as EUR.")
        money = _as_money(value, named.upper(), region)
        if named and money.currency != named.upper():
            wanted = f"“{_label(source)}” is {named}" if kind.currency_from else f"the tool takes {named}"
            raise BadInput(f"{money.written(NO_REGION)} is in {money.currency}, but {wanted}. Nothing is converted.")
        if kind.currency_from and not named and isinstance(_get(arguments, source[:-1]), dict):
            spellings = (input_schema(self.schema, kind.currency_from) or {}).get("enum", ())
            _put(arguments, source, money.currency.lower() if money.currency.lower() in spellings else money.currency)
        return money


def input_schema(parameters: Json, name: str) -> Json | None:
    """The schema of an input, or of the part of one that a dotted name picks. Of a list, that of its items."""
    part: Any = parameters
    for key in [name] if name in parameters.get("properties", {}) else name.split("."):
        part = part["properties"].get(key) if isinstance(part.get("properties"), dict) else None
        while isinstance(part, dict) and isinstance(part.get("items"), dict):
            part = part["items"]
        if not isinstance(part, dict):
            return None
    return part if isinstance(part, dict) else None


def values_at(arguments: Json, name: str) -> list[tuple[Any, Any]]:
    """Each value that a dotted name picks, with the object or list that holds it."""
    return [(_get(arguments, place), _get(arguments, place[:-1])) for place in _find(arguments, name)]


def _as_money(value: Any, currency: str, region: Region) -> Money:
    if money := Money.from_json(value):
        return money
    is_number = isinstance(value, int | float) and not isinstance(value, bool)
    text = f"{Decimal(str(value)):f}" if is_number else as_text(value)
    try:
        money = read_money(text, region, currency, "." if is_number else None)
    except AmbiguousValue:
        raise BadInput(
            f"“{text.strip()}” could have decimals or be in thousands. Give it as a number, such as 1500 or 1.5."
        ) from None
    if Money.from_json(money.as_json()) is None:
        raise BadInput(f"“{shorten(text, 40)}” has too many digits.")
    return money


def _read_day(value: Any, region: Region) -> str:
    try:
        return read_date(as_text(value), region).isoformat()
    except AmbiguousValue:
        raise BadInput(f"“{value}” could have the day or the month first. Write it like 2030-12-31.") from None


def _as_type_of(schema: Json | None, figure: str) -> Any:
    """The figure as text if the service takes only that, or else as a JSON number with these very digits."""
    parts = [schema or {}, *(schema or {}).get("anyOf", ())]
    types = as_text([part.get("type") for part in parts if isinstance(part, dict)])
    if "string" in types and "number" not in types and "integer" not in types:
        return figure
    return parse_decimal(figure) if "." in figure else int(figure)


def _how_to_give(kind: MoneyValue | DateValue) -> str:
    if isinstance(kind, DateValue):
        return "A date, as YYYY-MM-DD."
    if not (kind.currency or kind.currency_from):
        return "Money with its currency, such as 130.00 EUR."
    currency = kind.currency or f"the currency that {kind.currency_from} names"
    example = "130" if minor_places(kind.currency) == 0 else "130.00"
    return f"Money in {currency}, as people write it, such as {example}. Never in cents."


def _label(place: Place) -> str:
    return " › ".join(str(part + 1) if isinstance(part, int) else in_words(part) for part in place)


def _find(value: Any, name: str, above: Place = ()) -> Iterator[Place]:
    """Where a dotted name leads to a value other than null. It goes through every item of a list."""
    if isinstance(value, list):
        for index, item in enumerate(value):
            yield from _find(item, name, (*above, index))
    elif not name:
        yield from [] if value is None else [above]
    elif isinstance(value, dict):
        key, _, rest = (name, "", "") if name in value else name.partition(".")
        yield from _find(value.get(key), rest, (*above, key))


def _beside(place: Place, name: str) -> Place:
    """The place of a dotted name in the same items of lists as `place`: lines.currency for lines[2].amount."""
    keys, shared = name.split("."), []
    for step in place[:-1]:
        if isinstance(step, str):
            if len(keys) == 1 or step != keys[0]:
                break
            keys.pop(0)
        shared.append(step)
    return (*shared, *keys)


def _get(value: Any, place: Place) -> Any:
    for step in place:
        value = value[step] if isinstance(step, int) else value.get(step) if isinstance(value, dict) else None
    return value


def _put(holder: Any, place: Place, value: Any) -> None:
    _get(holder, place[:-1])[place[-1]] = value
