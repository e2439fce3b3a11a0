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

MAX_VALUE_LENGTH = 20_000  # characters
MAX_VALUE_DEPTH = 20
MAX_CODE_LENGTH = 20_000
MAX_INPUT_LENGTH = 200_000
MAX_PRINTED_LENGTH = 10_000
MAX_CPU_SECONDS: float = 5  # on Linux, of the processor's time, so that a busy machine does not fail the code
MAX_WALL_SECONDS = 30  # seconds by the clock
MEMORY_MB = 64
MAX_CALL_DEPTH = 200
MAX_CONCURRENT = 4  # in each worker

_MODULES = "math, decimal, statistics, datetime, json, re, csv, collections, itertools and functools"
_INSTRUCTIONS = (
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
_NO_ACCESS = "Code has no files, environment, network or database. Get data with another tool, and pass it in inputs."
_TOO_LARGE = f"The value is over {MAX_VALUE_LENGTH:,} characters, or nested too deeply. Give a summary."
_sandbox_slots = asyncio.Semaphore(MAX_CONCURRENT)
log = logging.getLogger(__name__)


def code_tool(action: CodeAction) -> Tool:
    purpose = action.description.strip().rstrip(".") or "Works things out exactly"
    return Tool(action.name, f"{purpose}. {_INSTRUCTIONS}", "read", _PARAMETERS, _run_code_within_limits)


async def _run_code_within_limits(arguments: Json, _key: str) -> Result:
    code, inputs = as_text(arguments.get("code")), arguments.get("inputs") or {}
    if len(code) > MAX_CODE_LENGTH:
        return Result("error", f"Code has at most {MAX_CODE_LENGTH:,} characters. Shorten it, and pass data in inputs.")
    if len(as_text(inputs)) > MAX_INPUT_LENGTH:
        return Result("error", f"The inputs have at most {MAX_INPUT_LENGTH:,} characters. Pass only what is needed.")
    monty = await asyncio.to_thread(importlib.import_module, "pydantic_monty")
    printed = _PrintCapture()
    try:
        async with _sandbox_slots:
            value = as_json(await _run_in_sandbox(code, inputs, printed))
    except monty.MontyError as error:
        before = f" Before that it printed: {shorten(printed.text, 500)}" if printed.text else ""
        return Result("error", clean_text(_explain_error(error) + before))
    except TooLarge:
        return Result("error", _TOO_LARGE)
    except (OSError, RuntimeError):
        log.exception("The sandbox for code could not be started")
        return Result("error", "The sandbox could not be started, so no code was run. An admin can see why in the log.")
    parts = {"value": value, "printed": clean_text(printed.text[:MAX_PRINTED_LENGTH]) or None, "note": None}
    if len(printed.text) > MAX_PRINTED_LENGTH:
        parts["note"] = f"Only the first {MAX_PRINTED_LENGTH:,} characters that were printed are shown."
    elif value is None and not printed.text:
        parts["note"] = "The code gave no value. End it with an expression, or print."
    return Result("ok", {name: part for name, part in parts.items() if part is not None})


class _PrintCapture:
    text = ""

    def __call__(self, _stream: str, text: str) -> None:
        self.text += text[: MAX_PRINTED_LENGTH + 1 - len(self.text)]


async def _run_in_sandbox(code: str, inputs: Json, printed: _PrintCapture) -> Any:
    """Run code in a Monty pool of its own: nothing outlives the call, and cancelling it ends the process."""
    from pydantic_monty import AsyncMonty, ResourceLimits

    limits = ResourceLimits(
        max_feed_duration_secs=MAX_CPU_SECONDS,
        max_memory=MEMORY_MB * 2**20,
        max_recursion_depth=MAX_CALL_DEPTH,
        max_suspensions=100,
        max_total_sleep_secs=0,
    )
    pool = AsyncMonty(
        max_processes=1, request_timeout=MAX_WALL_SECONDS, execution_clock="cpu" if sys.platform == "linux" else "wall"
    )
    async with pool, pool.checkout(limits=limits) as session:
        return await session.feed_run(code, inputs=inputs, print_callback=printed)


def _explain_error(error: "MontyError") -> str:
    from pydantic_monty import MontyCrashedError, MontyRuntimeError, MontySyntaxError

    too_long = f"The code was stopped after {MAX_CPU_SECONDS:g} seconds. Give each loop an end, or do less."
    if isinstance(error, MontyCrashedError):
        return too_long if error.timed_out else "The code was too much for the sandbox. Write it in a simpler way."
    cause = error.exception()
    frames = error.traceback() if isinstance(error, MontyRuntimeError | MontySyntaxError) else []
    where = f" at line {frames[-1].line}" if frames else ""
    message = shorten(f"{type(cause).__name__}: {cause}", 400).rstrip(".")
    if isinstance(cause, TimeoutError):
        return "Code cannot sleep or wait. Take that out." if "sleep" in message else too_long
    if isinstance(cause, MemoryError):
        return f"The code needs more than {MEMORY_MB} MB of memory. Work with less data at a time."
    if isinstance(cause, RecursionError):
        return f"The code went more than {MAX_CALL_DEPTH} calls deep. Give the recursion an end, or use a loop."
    if isinstance(cause, PermissionError) or "not supported in this environment" in message:
        return f"The code was stopped{where}. {_NO_ACCESS}"
    advice = f"There are {_MODULES}. {_NO_ACCESS}" if isinstance(cause, ImportError) else "Correct it and try again."
    return f"The code failed{where}. {message}. {advice}"


CODE = ToolKind(
    code_tool,
    only_reads=True,
    can_look_up=lambda _: False,  # it has nothing to look up
    reworded=lambda _: {"kind": "Work things out"},
    code_argument="code",
    gives_choices=False,
)


class TooLarge(Exception):
    """The code's value is too long, or nested too deeply."""


def as_json(whole: Any) -> Any:
    """Convert a value to JSON or raise TooLarge, counting on the way: a list repeated in another takes no memory."""
    room = MAX_VALUE_LENGTH

    def convert(value: Any, depth: int) -> Any:
        nonlocal room
        if isinstance(fields := getattr(value, "attributes", None), dict):  # an object of the code's own class
            value = fields
        is_group = isinstance(value, Collection) and not isinstance(value, str | bytes)
        plain = None if is_group else _scalar_as_json(value)
        room -= 2 + len(as_text(plain))
        if room < 0 or depth > MAX_VALUE_DEPTH:
            raise TooLarge
        if isinstance(value, Mapping):
            return {as_text(convert(key, depth + 1)): convert(item, depth + 1) for key, item in value.items()}
        if isinstance(value, set | frozenset):
            return sorted((convert(item, depth + 1) for item in value), key=as_text)
        return [convert(item, depth + 1) for item in value] if is_group else plain

    return convert(whole, 0)


def _scalar_as_json(value: Any) -> Any:
    """Convert one value, to text if JSON would lose it. Long text is cut, and a huge integer raises TooLarge."""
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
            return clean_text(value[: MAX_VALUE_LENGTH + 1])
        case bytes():
            return repr(value[:MAX_VALUE_LENGTH])
        case date() | time():
            return value.isoformat()
        case Decimal() | complex() | timedelta() | PurePath():
            return str(value)
    return f"<{getattr(value, 'name', None) or type(value).__name__}>"
