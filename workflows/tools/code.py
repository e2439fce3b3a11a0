"""Python that the model writes, run by Monty in a process of its own. It is given its inputs and nothing else."""

import asyncio
import importlib
import logging
import math
import sys
from collections.abc import Collection, Mapping
from datetime import date, time, timedelta
from decimal import Decimal
from pathlib import PurePath
from typing import TYPE_CHECKING, Any

from workflows.engine.tool import Tool
from workflows.graph.file import CodeAction
from workflows.lib.result import Result
from workflows.lib.values import Json, as_text, clean_text, shorten
from workflows.tools.kind import ToolKind

if TYPE_CHECKING:
    from pydantic_monty import MontyError

LONGEST_VALUE = 20_000  # characters
DEEPEST = 20
LONGEST_CODE = 20_000
LONGEST_INPUTS = 200_000
LONGEST_PRINTED = 10_000
SECONDS: float = 5  # on Linux, of the processor's time, so that a busy machine does not fail the code
LONGEST_LIFE = 30  # seconds by the clock
MEMORY_MB = 64
DEEPEST_CALL = 200
AT_ONCE = 4  # in each worker

_MODULES = "math, decimal, statistics, datetime, json, re, csv, collections, itertools and functools"
_HOW = (
    f"Runs a subset of Python, with {_MODULES}. It has no files, network or tables, and keeps nothing between calls: "
    "pass data as inputs. Gives what is printed, and the value of the last line. Use Decimal for money."
)
_PARAMETERS = {
    "type": "object",
    "properties": {
        "code": {"type": "string", "description": "Python that ends with an expression"},
        "inputs": {"type": "object", "description": "Data for the code: each key becomes a variable"},
    },
    "required": ["code"],
    "additionalProperties": False,
}
_SEALED = "Code has no files, environment, network or database. Get data with another tool, and pass it in inputs."
_turns = asyncio.Semaphore(AT_ONCE)
log = logging.getLogger(__name__)


def code_tool(action: CodeAction) -> Tool:
    purpose = action.description.strip().rstrip(".") or "Works things out exactly"
    return Tool(action.name, f"{purpose}. {_HOW}", "read", _PARAMETERS, _send)


async def _send(arguments: Json, _key: str) -> Result:
    code, inputs = as_text(arguments.get("code")), arguments.get("inputs") or {}
    if len(code) > LONGEST_CODE:
        return Result("error", f"Code has at most {LONGEST_CODE:,} characters. Shorten it, and pass data in inputs.")
    if len(as_text(inputs)) > LONGEST_INPUTS:
        return Result("error", f"The inputs have at most {LONGEST_INPUTS:,} characters. Pass only what is needed.")
    monty = await asyncio.to_thread(importlib.import_module, "pydantic_monty")
    printed = _Printed()
    try:
        async with _turns:
            value = as_json(await _run(code, inputs, printed))
    except monty.MontyError as error:
        before = f" Before that it printed: {shorten(printed.text, 500)}" if printed.text else ""
        return Result("error", clean_text(_explained(error) + before))
    except TooLarge:
        return Result("error", f"The value is over {LONGEST_VALUE:,} characters, or nested too deeply. Give a summary.")
    except (OSError, RuntimeError):
        log.exception("The sandbox for code could not be started")
        return Result("error", "The sandbox could not be started, so no code was run. An admin can see why in the log.")
    parts = {"value": value, "printed": clean_text(printed.text[:LONGEST_PRINTED]) or None, "note": None}
    if len(printed.text) > LONGEST_PRINTED:
        parts["note"] = f"Only the first {LONGEST_PRINTED:,} characters that were printed are shown."
    elif value is None and not printed.text:
        parts["note"] = "The code gave no value. End it with an expression, or print."
    return Result("ok", {name: part for name, part in parts.items() if part is not None})


class _Printed:
    text = ""

    def __call__(self, _stream: str, text: str) -> None:
        self.text += text[: LONGEST_PRINTED + 1 - len(self.text)]


async def _run(code: str, inputs: Json, printed: _Printed) -> Any:
    """Each call has a pool to itself: nothing outlives the call, and cancelling it ends the process."""
    from pydantic_monty import AsyncMonty, ResourceLimits

    limits = ResourceLimits(
        max_feed_duration_secs=SECONDS,
        max_memory=MEMORY_MB * 2**20,
        max_recursion_depth=DEEPEST_CALL,
        max_suspensions=100,
        max_total_sleep_secs=0,
    )
    pool = AsyncMonty(
        max_processes=1, request_timeout=LONGEST_LIFE, execution_clock="cpu" if sys.platform == "linux" else "wall"
    )
    async with pool, pool.checkout(limits=limits) as session:
        return await session.feed_run(code, inputs=inputs, print_callback=printed)


def _explained(error: "MontyError") -> str:
    from pydantic_monty import MontyCrashedError, MontyRuntimeError, MontySyntaxError

    too_long = f"The code was stopped after {SECONDS:g} seconds. Give each loop an end, or do less."
    if isinstance(error, MontyCrashedError):
        return too_long if error.timed_out else "The code was too much for the sandbox. Write it in a simpler way."
    cause = error.exception()
    frames = error.traceback() if isinstance(error, MontyRuntimeError | MontySyntaxError) else []
    where = f" at line {frames[-1].line}" if frames else ""
    said = shorten(f"{type(cause).__name__}: {cause}", 400).rstrip(".")
    if isinstance(cause, TimeoutError):
        return "Code cannot sleep or wait. Take that out." if "sleep" in said else too_long
    if isinstance(cause, MemoryError):
        return f"The code needs more than {MEMORY_MB} MB of memory. Work with less data at a time."
    if isinstance(cause, RecursionError):
        return f"The code went more than {DEEPEST_CALL} calls deep. Give the recursion an end, or use a loop."
    if isinstance(cause, PermissionError) or "not supported in this environment" in said:
        return f"The code was stopped{where}. {_SEALED}"
    advice = f"There are {_MODULES}. {_SEALED}" if isinstance(cause, ImportError) else "Correct it and try again."
    return f"The code failed{where}. {said}. {advice}"


CODE = ToolKind(
    code_tool,
    only_reads=True,
    can_look_up=lambda _: False,  # it has nothing to look up
    reworded=lambda _: {"kind": "Work things out"},
    code_argument="code",
    gives_choices=False,
)


class TooLarge(Exception):
    pass


def as_json(whole: Any) -> Any:
    """Convert what code gave. Size is counted on the way, as a list that holds another many times takes no memory."""
    room = LONGEST_VALUE

    def convert(value: Any, depth: int) -> Any:
        nonlocal room
        if isinstance(fields := getattr(value, "attributes", None), dict):  # an object of the code's own class
            value = fields
        is_group = isinstance(value, Collection) and not isinstance(value, str | bytes)
        plain = None if is_group else _plain(value)
        room -= 2 + len(as_text(plain))
        if room < 0 or depth > DEEPEST:
            raise TooLarge
        if isinstance(value, Mapping):
            return {as_text(convert(key, depth + 1)): convert(item, depth + 1) for key, item in value.items()}
        if isinstance(value, set | frozenset):
            return sorted((convert(item, depth + 1) for item in value), key=as_text)
        return [convert(item, depth + 1) for item in value] if is_group else plain

    return convert(whole, 0)


def _plain(value: Any) -> Any:
    match value:
        case None | bool():
            return value
        case int() if value.bit_length() > 13_000:  # Python refuses to write more than 4,300 digits
            raise TooLarge
        case int():
            return value if abs(value) <= 2**53 else str(value)  # a browser would round it
        case float():
            return value if math.isfinite(value) else str(value)
        case str():
            return clean_text(value[: LONGEST_VALUE + 1])
        case bytes():
            return repr(value[:LONGEST_VALUE])
        case date() | time():
            return value.isoformat()
        case Decimal() | complex() | timedelta() | PurePath():
            return str(value)
    return f"<{getattr(value, 'name', None) or type(value).__name__}>"
