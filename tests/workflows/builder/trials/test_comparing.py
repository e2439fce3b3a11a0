import time
from datetime import date

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from workflows.builder.trials.authorship import Span, path_key
from workflows.builder.trials.comparing import Comparison, Marked
from workflows.builder.trials.figures import read_figures
from workflows.builder.trials.pairing import VaryingFigures
from workflows.builder.trials.results import has_phrase


def differences(expected, got, varying=(), by_model=True):
    def marked(text):
        return Marked(text, {path_key(()): [Span(0, len(text), "worded")]} if by_model else {})

    return list(map(str, Comparison(True, VaryingFigures(varying)).differences(marked(expected), marked(got))))


def reworded(expected, got, varying=()):
    return differences(f"What we found is {expected}.", f"Here you are: {got}, as you asked", varying)


@pytest.mark.parametrize(
    ("expected", "got"),
    [
        ("120.00", "120"),
        ("€1,234.50", "1.234,50 EUR"),
        ("1 234,50", "1'234.5"),
        ("1,20,000", "120k"),
        ("1,250", "1250"),
        ("0.5 and 1.250", "0.50 and 1.25"),
        ("120.50", "١٢٠٫٥"),
        ("120", "金额１２０元"),
        ("EUR120.50", "120.5 euros"),
        ("-€5", "€−5"),
        ("250", "two hundred and fifty"),
        ("1.2 million", "1,200,000"),
        ("20%", "20 percent"),
        ("3-5 days", "3 to 5 days"),
        ("a 30-day trial", "30 days"),
        ("2030-04-03", "3 avril 2030"),
        ("April 3rd, 2030", "3 de abril de 2030"),
        ("3 апреля 2030", "2030年4月3日"),
        ("03/04/2030", "3 April"),
        ("31.12.2030", "12/31/2030"),
        ("2030-04-03T14:30", "3 April 2030 at 2:30 pm"),
        ("order A-17 costs 20", "20 for A-17, and A-17 is packed"),
        ("order 1003 costs €20", "€20 for order #1003"),
        ("one moment: 3 may be returned", "3 can come back"),
        ("\n1. tea\n2. cups", "tea and cups"),
        ("Ann@Example.com", "ann@example.com"),
    ],
)
def test_a_figure_matches_by_value(expected, got):
    assert reworded(expected, got) == reworded(got, expected) == []


@pytest.mark.parametrize(
    ("expected", "got"),
    [
        ("120.00", "12000.00"),
        ("120", "120,000"),
        ("120", "120.000"),
        ("1,250", "1.25"),
        ("0.001", "0.002"),
        ("5", "-5"),
        ("€120", "$120"),
        ("20%", "€20"),
        ("5kg", "5g"),
        ("two", "three"),
        ("2 million", "2 billion"),
        ("12345678901234567890123456789012", "12345678901234567890123456789013"),
        ("03/04/2030", "04/03/2030"),
        ("3 avril", "3 mai"),
        ("3 April 2030", "3 April 2031"),
        ("April 2030", "May 2030"),
        ("Monday", "Friday"),
        ("9 am", "9 pm"),
        ("A-1042", "B-1042"),
        ("007", "7"),
        ("12B", "12C"),
        ("ZFAQBY", "HXDUBJ"),
        ("ann@example.com", "bob@example.com"),
        ("https://shop.example/a", "https://shop.example/b"),
    ],
)
def test_another_figure_is_named(expected, got):
    assert reworded(expected, got) == [f"it says “{got}”, not “{expected}”"]


def test_a_missing_added_or_swapped_figure_is_named():
    assert reworded("5 and 5", "5") == ["it leaves out “5”"]
    assert reworded("A17", "A17 for 9.50") == ["it adds “9.50”"]
    assert reworded("20 of 120", "120 of 20") == ["it has “20” and “120” the other way round"]
    assert reworded("€20 for 3", "€3 for 20") == ["it has “€20” and “3” the other way round"]


def test_a_short_answer_is_a_verdict_and_a_sentence_needs_no_spaces():
    assert differences("Total: 120.00", "total:  120.") == []
    assert differences("Approved", "Rejected") == ["it is “Rejected”, not “Approved”"]
    assert differences("We will look into it", " ") == ["it is empty, not “We will look into it”"]
    assert differences("我们已经为您退款120元", "120元已退还到您的账户") == []


def test_a_figure_that_may_vary_frees_nothing_else():
    saved, varying = "On 30 December 2030, R-1a2b was paid 120.", ["2030-12-30", "R-1a2b"]
    assert differences(saved, "On 2 January 2031, R-9f8e was paid 120.", varying, by_model=False) == []
    for wrong in (
        "On 2 January 2031, R-9f8e was paid 121.",
        "On 2 January 2031, R-9f8e was sent 120.",
        "On ,  was paid 120.",
    ):
        assert differences(saved, wrong, varying, by_model=False)
    assert reworded("R-1a2b for 120", "120", varying) == []
    assert reworded("R-1a2b for 120", "R-9f8e for 121", varying) == ["it says “121”, not “120”"]


def test_a_phrase_has_its_number_whole():
    texts = ("It is 120.", "It is 120.00", "It is 12000", "It is 120,000", "It is 120.50", "It is 1,120")
    assert [has_phrase(text, "120") for text in texts] == [True, True, False, False, False, False]


DAYS = st.dates(date(1990, 1, 1), date(2060, 1, 1))
FIGURES = st.one_of(
    st.integers(0, 10**12).map(str),
    st.tuples(st.sampled_from(["€{:,.2f}", "{:.2f} USD", "-{:,.2f}", "{:.1f}%"]), st.integers(1, 10**9)).map(
        lambda pair: pair[0].format(pair[1] / 100)
    ),
    st.integers(1, 10**9).map(lambda cents: f"{cents / 100:,.2f}".translate(str.maketrans(",.", ".,"))),
    st.builds(format, DAYS, st.sampled_from(["%Y-%m-%d", "%d/%m/%Y", "%d %B %Y", "%b %d, %Y"])),
    st.times().map(lambda at: f"{at:%H:%M}"),
    st.from_regex(r"[A-Z]{1,3}-?[0-9]{2,6}", fullmatch=True),
    st.uuids().map(str),
)
ZEROS = st.sampled_from("0٠०０")


def answer(figures, words, zero="0"):
    text = f"Thank you for asking, {words} " + f"; {words} ".join(figures) + "."
    return text.translate({ord("0") + n: ord(zero) + n for n in range(10)})


@settings(max_examples=settings().max_examples // 2)
@given(st.lists(FIGURES, min_size=1, max_size=5), ZEROS, st.data())
def test_changing_any_figure_in_an_answer_fails_and_rewording_it_does_not(figures, zero, data):
    saved, again = answer(figures, "we have"), answer(figures, "there is", zero)
    assert differences(saved, again) == []
    for place, digit in enumerate(again):
        if digit.isdecimal():
            other = chr(ord(zero) + (int(digit) + data.draw(st.integers(1, 9))) % 10)
            assert differences(saved, again[:place] + other + again[place + 1 :])


@given(st.lists(FIGURES, min_size=2, max_size=5, unique=True), st.data())
def test_leaving_out_or_adding_any_figure_fails(figures, data):
    fewer = [*figures]
    del fewer[data.draw(st.integers(0, len(figures) - 1))]
    assert differences(answer(figures, "we have"), answer(fewer, "there is"))
    assert differences(answer(fewer, "we have"), answer(figures, "there is"))


@given(st.text("0123456789.,:-/ 'T€%@kAé٣月\0\n") | st.text())
def test_every_digit_of_any_line_is_in_one_figure(text):
    text = text.replace("\n", " ")
    figures = read_figures(text)
    covered = [place for figure in figures for place in range(figure.start, figure.end)]
    assert len(covered) == len(set(covered))
    assert {place for place, letter in enumerate(text) if letter.isdecimal()} <= set(covered)


@pytest.mark.parametrize("unit", ["1", "1 ", "1,", "a", "a-", "a.", "111 ", "one ", " ", "a@"])
def test_a_long_text_takes_time_in_proportion(unit):
    began = time.process_time()
    assert differences(f"It is this long: {unit * 10_000} 7", f"It is as long: {unit * 10_000}; 8")
    assert time.process_time() - began < 5
