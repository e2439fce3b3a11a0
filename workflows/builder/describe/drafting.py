"""Asks the model for a draft, and at most twice to put its mistakes right. It stores nothing."""

import asyncio
import time
from collections.abc import AsyncIterator, Callable
from functools import partial
from typing import TypeVar

from asgiref.sync import sync_to_async
from django.db import connection

from workflows.builder import canvas
from workflows.builder.describe.known_resources import load_known_resources
from workflows.builder.describe.prompt import system_prompt
from workflows.builder.describe.repair import RepairedDraft, repair_draft
from workflows.lib import event_loop
from workflows.lib.values import Json, shorten
from workflows.llm import client
from workflows.llm.failures import ModelError
from workflows.llm.messages import assistant, system, user
from workflows.llm.servers import Server
from workflows.llm.structured import BadAnswer

T = TypeVar("T")
MAX_REQUESTS = 3
TIMEOUT_SECONDS = 180
PULSE_SECONDS = 10  # a proxy drops an answer that stays silent
MAX_TODOS = 12
MAX_NOTE_LENGTH = 150


async def draft_workflow(server: Server, description: str) -> AsyncIterator[Json]:
    """Have a model draft a workflow. Yields `progress`, then an `error` or the draft with the fewest mistakes."""
    deadline = time.monotonic() + TIMEOUT_SECONDS
    existing = await _in_thread_then_close_db(lambda: load_known_resources(description))
    messages = [system(await _in_thread_then_close_db(lambda: system_prompt(existing))), user(description)]
    drafts: list[RepairedDraft] = []
    progress, error = f"“{server.label}” is drafting the workflow…", ""
    for number in range(2, MAX_REQUESTS + 2):
        asked = asyncio.wrap_future(event_loop.submit(client.ask_retrying(server, messages)))
        try:
            while not asked.done() and (left := deadline - time.monotonic()) > 0:
                yield {"progress": progress}
                await asyncio.wait([asked], timeout=min(left, PULSE_SECONDS))
            if not asked.done():
                raise ModelError(
                    f"No draft came within {TIMEOUT_SECONDS} seconds. Try again, or describe a smaller job."
                )
            answer = asked.result().text
            drafts.append(await _in_thread_then_close_db(partial(repair_draft, answer, existing)))
            mistakes = drafts[-1].mistakes
        except ModelError as failure:
            error = str(failure)
            break
        except BadAnswer as misfit:
            mistakes = [str(misfit)]
            error = "The model did not give a workflow that could be used. Describe the steps in order, and try again."
        finally:
            asked.cancel()
        if not mistakes:
            break
        progress = f"The draft has mistakes, and the model is correcting them (try {number} of {MAX_REQUESTS})…"
        feedback = "\n".join(["Put these right, and send the whole workflow again:", *mistakes[:30]])
        messages = [*messages[:2], assistant(answer or "(nothing)"), user(feedback)]
    if not drafts:
        yield {"error": error}
        return
    best = min(reversed(drafts), key=lambda draft: len(draft.mistakes))
    analysis = await _in_thread_then_close_db(lambda: canvas.analyse_workflow(best.file))
    yield {"file": best.file.as_json(), "analysis": analysis, "notes": _canvas_notes(server, best.left)}


def _canvas_notes(server: Server, todos: list[str]) -> list[str]:
    """List what is left to fill in, on several notes because a note on the canvas shows only a few lines."""
    notes = [f"A model ({server.label}) drafted this workflow. Check each block, and test it before you publish."]
    listed = [shorten(todo, MAX_NOTE_LENGTH) for todo in todos[:MAX_TODOS]]
    listed += [f"and {len(todos) - MAX_TODOS} more"] if len(todos) > MAX_TODOS else []
    for todo in listed:
        if len(notes) == 1 or len(notes[-1]) + len(todo) > MAX_NOTE_LENGTH:
            notes.append("Left to fill in:")
        notes[-1] += f"\n• {todo}"
    return notes


@sync_to_async
def _in_thread_then_close_db(work: Callable[[], T]) -> T:
    try:
        return work()
    finally:
        if connection.vendor != "sqlite":
            connection.close()  # back to the pool while the model thinks
