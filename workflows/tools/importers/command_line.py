"""A pasted curl command, taken apart. Nothing in it is run, expanded or opened."""

import re
import shlex
from collections import defaultdict

from accounts.refusal import Refused

LONGEST_COMMAND = 50_000
_SHORT = {
    "X": "request",
    "H": "header",
    "d": "data",
    "u": "user",
    "b": "cookie",
    "F": "form",
    "T": "upload-file",
    "G": "get",
    "I": "head",
    "K": "config",
}
_SHORT_WITH_VALUE = "XHdubFTKAeomwxcDErUyYzC"
_ALIASES = {"data-binary": "data", "data-ascii": "data", "form-string": "form"}
_WITH_VALUE = re.compile(
    r"request|header|data(-\w+)?|json|url(-query)?|user(-agent)?|cookie(-jar)?|form(-string)?|upload-file|oauth2-bearer"
    r"|config|referer|output|max-(time|redirs)|connect-(timeout|to)|write-out|proxy(-user)?|retry(-delay|-max-time)?"
    r"|ca(cert|path)|cert|key|pass|resolve|dump-header|range|limit-rate|interface|unix-socket|aws-sigv4"
)
_QUOTED = re.compile(r"""\$'((?:[^'\\]|\\.)*)'|'[^']*'|"(?:[^"\\]|\\.)*"|\\.""", re.S)
_ESCAPES = {"n": "\n", "r": "\r", "t": "\t"}


def options_in(command: str) -> defaultdict[str, list[str]]:
    """Each option's values, by its long name. Addresses are under "url"."""
    words = iter(_words(command))
    if next(words, "").lower() not in ("curl", "curl.exe"):
        raise Refused("This is not a curl command. Paste the whole of it, beginning with the word curl.")
    options: defaultdict[str, list[str]] = defaultdict(list)
    for word in words:
        if word in ("|", "&&", ";", ">", ">>", "curl"):
            break
        if word.startswith("--"):
            name, mark, value = word[2:].partition("=")
            options[_ALIASES.get(name, name)].append(
                next(words, "") if _WITH_VALUE.fullmatch(name) and not mark else value
            )
        elif word.startswith("-"):
            for position, letter in enumerate(word[1:], 2):
                has_value = letter in _SHORT_WITH_VALUE
                options[_SHORT.get(letter, letter)].append(word[position:] or next(words, "") if has_value else "")
                if has_value:
                    break
        elif word.strip():
            options["url"].append(word)
    return options


def _words(command: str) -> list[str]:
    if len(command) > LONGEST_COMMAND:
        raise Refused(f"A command can have at most {LONGEST_COMMAND:,} characters.")
    text = re.sub(r"^```\w*|```$", "", command.strip()).strip().lstrip("$> ").replace("\xa0", " ")
    text = re.sub(r"[\\^`][ \t]*\r?\n", " ", text)
    if '^"' in text:  # as a browser copies it for the Windows command line
        text = re.sub(r"\^(.)", r"\1", text)
    if not re.search("['\"]", text):  # through a word processor
        text = text.translate(str.maketrans("“”‘’", "\"\"''"))
    try:
        return shlex.split(_QUOTED.sub(_plainly_quoted, text))
    except ValueError:
        raise Refused("A quotation mark in this command is never closed. Paste the whole of it.") from None


def _plainly_quoted(found: re.Match[str]) -> str:
    """shlex does not know bash's $'…'."""

    def unescaped(escape: re.Match[str]) -> str:
        return chr(int(escape[1][1:], 16)) if escape[1][1:] else _ESCAPES.get(escape[1], escape[1])

    if found[1] is None:
        return found[0]
    return shlex.quote(re.sub(r"\\(u(?![dD][89a-fA-F])[0-9a-fA-F]{4}|x[0-9a-fA-F]{2}|.)", unescaped, found[1]))
