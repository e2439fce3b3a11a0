"""One value that Extract asks for: how it is described to a model, and how the model's answer is checked.

The model only points at a figure. Handrail finds it in the text and reads it there: by the text's own evidence, then
by the block's settings. What is still unclear goes to a person, since asking the model again would invite a guess.
"""

import re
import unicodedata
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from decimal import Decimal
from typing import Any, Literal

from workflows.engine.active import BlockFailure
from workflows.graph.fields import KINDS, InputField
from workflows.graph.settings import setting
from workflows.lib.documents.currency_signs import currencies_meant
from workflows.lib.documents.errors import AmbiguousValue, BadInput
from workflows.lib.documents.notation import (
    CURRENCY,
    date_readings,
    number_readings,
    read_date,
    read_money,
    read_number,
    split_currency,
)
from workflows.lib.formulas.exact import JSON_DIGITS
from workflows.lib.grounding.source_text import SourceText, Span
from workflows.lib.money import Money
from workflows.lib.region import NO_REGION, DateOrder, DecimalMark, Region
from workflows.lib.values import Json, as_text, shorten
from workflows.llm.structured import BadAnswer

_COPIED = "in quotes, with its sign, digits, commas and points exactly as in the text"
_ASKED_AS = {
    "number": f'a number, {_COPIED}; if the text spells it out, like "12 (a dozen)"',
    "money": f"an amount of money, {_COPIED}, and with its currency if the text gives one anywhere",
    "date": "a date: exactly as in the text if that has only digits, otherwise as YYYY-MM-DD and then the text's own "
    "words in brackets",
    "text": "text, exactly as it is written",
    "long_text": "text",
}
# Not NA or None, which may be a country or a name.
_NOT_THERE = ("", "null", "n/a", "not found", "not given", "not provided", "not specified", "not mentioned")
_WITH_WORDS = re.compile(r"([^()]*[0-9]) ?\(([^()]+)\)")
_YES_NO = {"true": True, "yes": True, "false": False, "no": False}


class Wanted(InputField):
    name: str = setting("", "Name", widget="line", placeholder="Invoice number", max_length=80)
    kind: Literal["text", "long_text", "number", "money", "yes_no", "date", "email", "choice"] = setting(
        "text", "Kind", labels={kind: label for kind, label in KINDS.items() if kind != "files"}
    )
    required: bool = setting(True, "Must be found")
    hint: str = setting("", "Hint", widget="line", placeholder="Optional: where to look", max_length=500)

    def for_person(self) -> InputField:
        return InputField.model_validate(self.model_dump(exclude={"hint"}))


def prompt_line(field: Wanted) -> str:
    """The line of the prompt that tells the model which value to find, and in what form."""
    return f'- "{field.key}" ({_ASKED_AS.get(field.kind, field.expected)}): {field.name}. {field.hint}'.strip()


def schema_of(field: Wanted) -> Json:
    """The JSON schema of the field's value. A number is text, so that Handrail, not the model, reads 1.234,50."""
    shape: Json = {"type": "boolean" if field.kind == "yes_no" else "string"}
    return {"anyOf": [shape | {"enum": field.choices} if field.kind == "choice" else shape, {"type": "null"}]}


@dataclass
class Finding:
    """What came of one answer, and the `spans` at which it stands in the text. With a `fault`, it has no value."""

    field: Wanted
    value: Any = ""
    spans: Collection[Span] = ()
    fault: BadAnswer | BlockFailure | None = None


@dataclass(frozen=True)
class ValueReader:
    """Checks a model's answers against what it was shown. `region` settles nothing: it can only raise a doubt."""

    source: SourceText
    saw_pictures: bool = False
    decimal_mark: DecimalMark | None = None
    date_order: DateOrder | None = None
    region: Region = NO_REGION

    def read(self, field: Wanted, given: Any) -> Finding:
        """The fault is a BadAnswer if the model can mend it, and a BlockFailure if the text itself is unclear."""
        finding, answer = Finding(field), unicodedata.normalize("NFC", as_text(given).strip())
        if field.kind == "choice" and (choice := _matching_choice(field, answer)):
            return Finding(field, choice, self.source.find_words(choice))
        if answer.casefold() in _NOT_THERE:
            return finding
        try:
            if isinstance(given, dict | list) or (isinstance(given, bool) and field.kind != "yes_no"):
                raise _misfit(field, answer)
            finding.value = self._value(finding, answer)
        except AmbiguousValue as doubt:
            finding.fault = _unclear(field, str(doubt).rpartition(" Say ")[0] or str(doubt))
        except BadInput:
            finding.fault = _misfit(field, answer)
        except (BadAnswer, BlockFailure) as fault:
            finding.fault = fault
        return finding

    def _value(self, finding: Finding, answer: str) -> Any:
        """The answer as its field's kind. It notes the spans first, so that a person is shown a doubtful one too."""
        field = finding.field
        match field.kind:
            case "number":
                return self._number(finding, answer)
            case "money":
                return self._money(finding, answer).as_json()
            case "date":
                return self._date(finding, answer)
            case "yes_no" if answer.casefold() in _YES_NO:
                return _YES_NO[answer.casefold()]
        if not field.accepts(answer):
            raise _misfit(field, answer)
        finding.spans = self.source.find_words(answer)
        has_other_digits = field.kind == "text" and not finding.spans and not self.source.has_digits_of(answer)
        if has_other_digits or (field.kind == "email" and not finding.spans):
            self._refuse_unless_pictured(field, answer)
        return " ".join(answer.split()) if field.kind == "text" else answer

    def _number(self, finding: Finding, answer: str) -> int | float:
        answer, words = self._without_words(answer)
        if words and not any(re.search("[0-9]", span.text) for span in words):
            finding.spans, number = words, read_number(answer, self._mark)
        else:
            figure = self._figure_in_text(finding, answer)
            number = _with_sign_of(answer, read_number(figure, self._mark))
        plain = int(number) if number == number.to_integral_value() else float(number)
        if Decimal(str(plain)) != number or abs(number) >= 10**JSON_DIGITS:
            name = finding.field.name
            raise BlockFailure(f"“{name}” is {answer}, which has too many digits to stay exact as a number.")
        return plain

    def _money(self, finding: Finding, answer: str) -> Money:
        field, (sign, amount) = finding.field, split_currency(answer)
        if sign and not currencies_meant(sign, self.region):
            raise _misfit(field, answer)
        figure = self._figure_in_text(finding, amount)
        money = read_money(figure, NO_REGION, self._currency(finding, sign), self._mark)
        number = _with_sign_of(amount, money.amount)
        if number > 0 and finding.spans and all(map(self.source.is_negative, finding.spans)):
            raise BadAnswer(f"“{field.key}” has a minus in the text, and is given as “{answer}”.")
        if Money.from_json(Money(number, money.currency).as_json()) is None:
            raise _misfit(field, answer)
        return Money(number, money.currency)

    def _date(self, finding: Finding, answer: str) -> str:
        answer, words = self._without_words(answer)
        if not (days := {day[:10] for day in date_readings(answer).values()}):
            raise _misfit(finding.field, answer)
        # Words that are themselves a date are read, and not taken on trust.
        spans = [span for span in words if date_readings(span.text)]
        spans = spans or [span for day in sorted(days) for span in self.source.find_date(day)]
        copied = [span for span in spans if span.text == answer]
        clear = [span for span in spans if len(set(date_readings(span.text).values())) == 1]
        if spans := copied or clear or spans:
            written = spans[0].text
            finding.spans = [span for span in spans if date_readings(span.text) == date_readings(written)]
        else:
            written = answer
            finding.spans = [span for span in words if any(map(str.isalpha, span.text))]
            finding.spans = finding.spans or self.source.find_words(answer)
            if not finding.spans:
                self._refuse_unless_pictured(finding.field, answer)
        return read_date(written, self.source.date_order(written) or self.date_order).isoformat()

    @property
    def _mark(self) -> DecimalMark | None:
        return self.source.decimal_mark or self.decimal_mark

    def _without_words(self, answer: str) -> tuple[str, list[Span]]:
        """An answer such as "12 (a dozen)" without its brackets, and where the words in them stand."""
        found = _WITH_WORDS.fullmatch(answer)
        return (found[1], self.source.find_words(found[2].strip())) if found else (answer, [])

    def _figure_in_text(self, finding: Finding, answer: str) -> str:
        """The figure that the answer stands for, as the text writes it: a model that tidies 1.250 has guessed.

        One that the model copied comes first, then one that reads only one way, and only then a lookalike.
        """
        if not (meant := _magnitudes(answer)):
            raise _misfit(finding.field, answer)
        spans = [span for number in sorted(meant) for span in self.source.find_number(number)]
        readings = {figure: _magnitudes(figure) for figure in dict.fromkeys(span.text for span in spans)}
        digits = re.sub(r"^[^0-9]+|[^0-9]+$", "", answer)
        clear = {number: figure for figure, numbers in readings.items() if len(numbers) == 1 for number in numbers}
        if not readings:
            self._refuse_unless_pictured(finding.field, answer)
            return answer
        if digits in readings:
            figure = digits
        elif len(clear) > 1:
            figure = answer
        else:
            figure = next(iter(clear.values() or readings))
        finding.spans = {span for span in spans if figure == answer or readings[span.text] == _magnitudes(figure)}
        is_same_digits = re.sub("[^0-9]", "", figure) == re.sub("[^0-9]", "", answer)
        settled = number_readings(figure).get(self._mark) if self._mark else None
        if settled and Decimal(settled).copy_abs() not in meant and not is_same_digits:
            finding.spans = ()
            self._refuse_unless_pictured(finding.field, answer)
            return answer
        return figure

    def _currency(self, finding: Finding, sign: str) -> str:
        """The currency beside the figure, or else the text's own, or else the field's. The model only picks one."""
        field = finding.field
        said = self._currencies([sign] if sign else [], field)
        beside = [sign for span in finding.spans for sign in self.source.signs_beside(span)]
        if said and self.saw_pictures and not beside:
            found = said
        elif beside or self.source.signs:
            signs = beside or self.source.signs
            found = self._currencies(signs, field)
            # Many a code is also a word, such as ALL, PEN or TOP.
            is_sure = len(found) == 1 and (beside or found == {field.currency} or any(map(CURRENCY.fullmatch, signs)))
            if not is_sure and not found & said and len(self._currencies(signs[:1], field)) == 1:
                names = " or ".join(sorted(found))
                raise BadAnswer(f"It is not clear whether “{field.key}” is in {names}. Give it with its currency.")
            found = found & said or found
        elif not field.currency or said - {field.currency}:
            raise _unclear(field, "The text does not say which currency it is in.")
        else:
            found = {field.currency}
        if len(found) > 1:
            raise _unclear(field, f"It could be in {' or '.join(sorted(found))}.")
        return next(iter(found))

    def _currencies(self, signs: Iterable[str], field: Wanted) -> set[str]:
        """What the signs may mean. Which dollar "$" is, the text's codes say, or else the field's currency."""
        found: set[str] = set()
        for sign in set(signs):
            codes = (code for code in self.source.signs if code.isalpha() and code.isupper())
            for expected in (list(codes), [field.currency]):
                if meant := {code for code in expected if currencies_meant(sign, NO_REGION, code) == (code,)}:
                    break
            found |= meant or {*currencies_meant(sign, NO_REGION), *currencies_meant(sign, self.region)}
        return found

    def _refuse_unless_pictured(self, field: Wanted, answer: str) -> None:
        if not self.saw_pictures:
            raise BadAnswer(
                f"“{shorten(answer, 60)}”, given for “{field.key}”, is not in the text. "
                "Copy it as it stands there, and work nothing out. If there is none, the value is null."
            )


def _magnitudes(figure: str) -> set[Decimal]:
    return {Decimal(reading).copy_abs() for reading in number_readings(figure).values()}


def _with_sign_of(answer: str, number: Decimal) -> Decimal:
    is_negative = any(reading.startswith("-") for reading in number_readings(answer).values())
    return number.copy_abs().copy_negate() if is_negative and number else number.copy_abs()


def _misfit(field: Wanted, answer: str) -> BadAnswer:
    return BadAnswer(f"“{field.key}” should be {field.expected}, and is “{shorten(answer, 60)}”.")


def _unclear(field: Wanted, why: str) -> BlockFailure:
    return BlockFailure(f"“{field.name}” is not clear. {why}")


def _matching_choice(field: Wanted, answer: str) -> str | None:
    """The field's choice that the answer names, ignoring case unless that leaves several."""
    near = [choice for choice in field.choices if choice.casefold() == answer.casefold()]
    return answer if answer in near else near[0] if len(near) == 1 else None
