"""Asks the model for a draft, and at most twice to put its mistakes right. It stores nothing."""

import asyncio
import time
from collections.abc import AsyncIterator, Callable
from functools import partial
from typing import TypeVar

from asgiref.sync import sync_to_async
from django.db import connection

from workflows.builder import canvas
from workflows.builder.describe.existing import what_exists
from workflows.builder.describe.prompt import briefing
from workflows.builder.describe.repair import Drafted, repair
from workflows.lib import event_loop
from workflows.lib.values import Json, shorten
from workflows.llm import client
from workflows.llm.failures import ModelError
from workflows.llm.messages import assistant, system, user
from workflows.llm.servers import Server
from workflows.llm.structured import Misfit

T = TypeVar("T")
REQUESTS = 3
SECONDS = 180
PULSE_SECONDS = 10  # a proxy drops an answer that stays silent
MOST_LISTED = 12
NOTE_LETTERS = 150


async def drafting(server: Server, description: str) -> AsyncIterator[Json]:
    """Gives `progress` any number of times, and then an `error` or the draft with the fewest mistakes."""
    deadline = time.monotonic() + SECONDS
    existing = await _with_database(lambda: what_exists(description))
    messages = [
        system(await _with_database(lambda: briefing(existing))),
        user(description),
    ]
    drafts: list[Drafted] = []
    progress, error = f"“{server.label}” is drafting the workflow…", ""
    for number in range(2, REQUESTS + 2):
        asked = asyncio.wrap_future(event_loop.submit(client.ask_patiently(server, messages)))
        try:
            while not asked.done() and (left := deadline - time.monotonic()) > 0:
                yield {"progress": progress}
                await asyncio.wait([asked], timeout=min(left, PULSE_SECONDS))
            if not asked.done():
                raise ModelError(f"No draft came within {SECONDS} seconds. Try again, or describe a smaller job.")
            answer = asked.result().text
            drafts.append(await _with_database(partial(repair, answer, existing)))
            mistakes = drafts[-1].mistakes
        except ModelError as failure:
            error = str(failure)
            break
        except Misfit as misfit:
            mistakes = [str(misfit)]
            error = "The model did not give a workflow that could be used. Describe the steps in order, and try again."
        finally:
            asked.cancel()
        if not mistakes:
            break
        progress = f"The draft has mistakes, and the model is correcting them (try {number} of {REQUESTS})…"
        told = "\n".join(["Put these right, and send the whole workflow again:", *mistakes[:30]])
        messages = [
            *messages[:2],
            assistant(answer or "(nothing)"),
            user(told),
        ]
    if not drafts:
        yield {"error": error}
        return
    best = min(reversed(drafts), key=lambda one: len(one.mistakes))
    analysis = await _with_database(lambda: canvas.analysis(best.file))
    yield {"file": best.file.as_json(), "analysis": analysis, "notes": _notes(server, best.left)}


def _notes(server: Server, left: list[str]) -> list[str]:
    """Several, because a note on the canvas shows only a few lines."""
    notes = [f"A model ({server.label}) drafted this workflow. Check each block, and test it before you publish."]
    listed = [shorten(one, NOTE_LETTERS) for one in left[:MOST_LISTED]]
    listed += [f"and {len(left) - MOST_LISTED} more"] if len(left) > MOST_LISTED else []
    for one in listed:
        if len(notes) == 1 or len(notes[-1]) + len(one) > NOTE_LETTERS:
            notes.append("Left to fill in:")
        notes[-1] += f"\n• {one}"
    return notes


@sync_to_async
def _with_database(work: Callable[[], T]) -> T:
    try:
        return work()
    finally:
        if connection.vendor != "sqlite":
            connection.close()  # back to the pool while the model thinks
