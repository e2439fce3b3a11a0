"""Word's styles, and the numbers that it gives to clauses. A file stores only the rules for those numbers."""

import re
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

W = "{http://schemas.openxmlformats.org/wordprocessingml/2006/main}"
Element = Any  # lxml has no types

_MAX_STYLE_DEPTH = 20
_LEVELS = 9
_LATIN = "abcdefghijklmnopqrstuvwxyz"
_ALPHABETS = {
    "lowerLetter": _LATIN,
    "upperLetter": _LATIN.upper(),
    "russianLower": "абвгдежзиклмнопрстуфхцчшщыэюя",
    "russianUpper": "АБВГДЕЖЗИКЛМНОПРСТУФХЦЧШЩЫЭЮЯ",
    "ganada": "가나다라마바사아자차카타파하",
    "chosung": "ㄱㄴㄷㄹㅁㅂㅅㅇㅈㅊㅋㅌㅍㅎ",
    "arabicAlpha": "أبتثجحخدذرزسشصضطظعغفقكلمنهوي",
    "hebrew2": "אבגדהוזחטיכלמנסעפצקרשת",
    "decimalEnclosedCircle": "①②③④⑤⑥⑦⑧⑨⑩⑪⑫⑬⑭⑮⑯⑰⑱⑲⑳",
    "ideographTraditional": "甲乙丙丁戊己庚辛壬癸",
}
_COUNTING = ("chineseCounting", "chineseCountingThousand", "japaneseCounting", "taiwaneseCountingThousand")
_ROMAN_SIGNS = "m cm d cd c xc l xl x ix v iv i"
_ROMAN = list(zip(_ROMAN_SIGNS.split(), (1000, 900, 500, 400, 100, 90, 50, 40, 10, 9, 5, 4, 1), strict=True))


def value_of(element: Element | None, *path: str) -> str | None:
    """The `w:val` of a descendant: "" if it has none, and None if there is no such descendant."""
    found = None if element is None else element.find("/".join(W + tag for tag in path))
    return None if found is None else str(found.get(f"{W}val", ""))


def as_number(text: str | None, default: int) -> int:
    return int(text) if text and re.fullmatch(r"-?[0-9]{1,6}", text) else default


class Styles:
    def __init__(self, root: Element | None) -> None:
        self._by_id = {} if root is None else {style.get(f"{W}styleId"): style for style in root.iter(f"{W}style")}
        self._values: dict[tuple[str | None, ...], str | None] = {}

    def lineage(self, style_id: str | None) -> Iterator[str]:
        """A style's id, and those of the styles that it is based on."""
        for _ in range(_MAX_STYLE_DEPTH):
            if not style_id:
                return
            yield style_id
            style_id = value_of(self._by_id.get(style_id), "basedOn")

    def value(self, style_id: str | None, *path: str) -> str | None:
        """A setting that a style has or inherits."""
        if (key := (style_id, *path)) not in self._values:
            values = (value_of(self._by_id.get(ancestor), *path) for ancestor in self.lineage(style_id))
            self._values[key] = next((value for value in values if value is not None), None)
        return self._values[key]

    def paragraph_value(self, paragraph: Element, *path: str) -> str | None:
        """A setting that a paragraph has, or takes from its style."""
        own = value_of(paragraph, "pPr", *path)
        return self.value(value_of(paragraph, "pPr", "pStyle"), "pPr", *path) if own is None else own


class Numbering:
    """Counts a document's paragraphs, which must be given in order. Lists with one definition share their count."""

    def __init__(self, root: Element | None, styles: Styles) -> None:
        def by_id(tag: str) -> dict[str, Element]:
            return {} if root is None else {child.get(f"{W}{tag}Id"): child for child in root.findall(W + tag)}

        self._styles, self._lists, self._definitions = styles, by_id("num"), by_id("abstractNum")
        self._counts: dict[str, dict[int, int]] = defaultdict(dict)
        self._started: set[tuple[str, int]] = set()

    def next_label(self, paragraph: Element) -> str:
        """What Word shows before the paragraph, such as "2.1", "(b)" or "•". It is "" outside a list."""
        list_id = self._styles.paragraph_value(paragraph, "numPr", "numId") or ""
        if list_id not in self._lists:
            return ""
        definition_id, levels, restarts = self._rules(list_id)
        depth = self._depth(paragraph, levels)
        if depth not in levels:
            return ""
        counts = self._counts[definition_id]

        def start(at: int) -> int:
            return restarts.get(at, as_number(value_of(levels.get(at), "start"), 0))

        if depth in restarts and (list_id, depth) not in self._started:
            counts.pop(depth, None)
        self._started.add((list_id, depth))
        counts[depth] = counts[depth] + 1 if depth in counts else start(depth)
        for above in range(depth):
            counts.setdefault(above, start(above))
        for below in range(depth + 1, _LEVELS):
            if depth < as_number(value_of(levels.get(below), "lvlRestart"), below):
                counts.pop(below, None)
        if value_of(levels[depth], "numFmt") == "bullet":
            return "•"
        is_legal = value_of(levels[depth], "isLgl") not in (None, "0", "false")

        def written(found: re.Match[str]) -> str:
            at = int(found[1]) - 1
            form = value_of(levels.get(at), "numFmt") or "decimal"
            return write_number(counts.get(at, start(at)), "decimal" if is_legal and form != "decimalZero" else form)

        return re.sub(r"%([1-9])", written, (value_of(levels[depth], "lvlText") or "")[:100]).strip()

    def _rules(self, list_id: str) -> tuple[str, dict[int, Element], dict[int, int]]:
        """A list's definition, its levels, and the numbers at which it starts levels afresh."""
        definition_id = value_of(self._lists[list_id], "abstractNumId") or ""
        if linked := value_of(self._definitions.get(definition_id), "numStyleLink"):
            linked_list = self._lists.get(self._styles.value(linked, "pPr", "numPr", "numId") or "")
            definition_id = value_of(linked_list, "abstractNumId") or ""
        definition = self._definitions.get(definition_id)
        found = [] if definition is None else definition.findall(f"{W}lvl")
        levels = {as_number(level.get(f"{W}ilvl"), 0): level for level in found}
        restarts = {}
        for override in self._lists[list_id].findall(f"{W}lvlOverride"):
            depth = as_number(override.get(f"{W}ilvl"), 0)
            if (level := override.find(f"{W}lvl")) is not None:
                levels[depth] = level
            if start := value_of(override, "startOverride"):
                restarts[depth] = as_number(start, 1)
        return definition_id, {depth: level for depth, level in levels.items() if 0 <= depth < _LEVELS}, restarts

    def _depth(self, paragraph: Element, levels: dict[int, Element]) -> int:
        if (own := value_of(paragraph, "pPr", "numPr", "ilvl")) is not None:
            return as_number(own, 0)
        by_style = {value_of(level, "pStyle"): depth for depth, level in levels.items()}
        for style_id in self._styles.lineage(value_of(paragraph, "pPr", "pStyle")):
            if style_id in by_style:
                return by_style[style_id]
        return as_number(self._styles.paragraph_value(paragraph, "numPr", "ilvl"), 0)


def write_number(number: int, form: str) -> str:
    """A number in one of Word's formats. One that is not known here is written in digits."""
    if form == "none":
        return ""
    if form == "decimalZero":
        return f"{number:02}"
    if form in _ALPHABETS and 0 < number < 1000:
        repeats, place = divmod(number - 1, len(_ALPHABETS[form]))
        if not repeats or form.endswith(("Letter", "Lower", "Upper")):
            return _ALPHABETS[form][place] * (repeats + 1)
    if form in _COUNTING and 0 < number < 100:
        tens, ones = (" 一二三四五六七八九"[digit].strip() for digit in divmod(number, 10))
        return f"{tens.strip('一')}十{ones}" if tens else ones
    if form in ("lowerRoman", "upperRoman") and 0 < number < 4000:
        roman = ""
        for sign, worth in _ROMAN:
            times, number = divmod(number, worth)
            roman += sign * times
        return roman.upper() if form == "upperRoman" else roman
    return str(number)
