"""Reading a policy document in the background. A reading that is discarded or replaced stops, and writes no more."""

import logging
from collections.abc import Iterator, Sequence
from concurrent.futures import wait
from datetime import timedelta
from decimal import Decimal
from itertools import count
from time import monotonic

from celery import current_app, shared_task
from django.db import connection, transaction
from django.utils import timezone

from accounts import audit, rates
from accounts.models import User
from accounts.refusal import Conflict, Refused
from accounts.secrets import UnreadableSecret
from monitor.models import PolicyReading, ProposedRule
from monitor.policies.rules import rules_in
from monitor.policies.store import lock_policy, own_policy
from monitor.rule_proposals.answers import Findings, find_rules, meaning_of
from monitor.rule_proposals.document import sentences_of
from monitor.rule_proposals.prompt import describe_tools, system_prompt
from workflows.builder.rule_fit import RuleFit
from workflows.builder.tool_catalog import catalog_of_file, current_file
from workflows.engine.lease import stopping
from workflows.graph.business_rules import MAX_RULES
from workflows.lib import event_loop
from workflows.llm import client
from workflows.llm.failures import ModelError
from workflows.llm.messages import Message
from workflows.llm.prices import Billed, Charge
from workflows.llm.reply import Reply
from workflows.llm.servers import Server, server_named
from workflows.models import Workflow

READ_TASK = "handrail.read_policy_document"
SENTENCES_PER_REQUEST, LENGTH_PER_REQUEST, SENTENCES_BEFORE = 40, 6000, 5
TIMEOUT_SECONDS = 180  # for one request
HEARTBEAT_SECONDS = 2.0
PRESUMED_LOST_AFTER = timedelta(seconds=60)
INTERRUPTED = "The reading was interrupted, perhaps by a restart, or no worker was free for it."
logger = logging.getLogger(__name__)


@transaction.atomic
def start_reading(workflow: Workflow, name: str, text: str, *, by: User) -> PolicyReading:
    """Queue and audit a reading, in place of the workflow's last one. Raises Refused."""
    sentences = sentences_of(text)
    if not catalog_of_file(current_file(workflow)):
        raise Refused("A rule is checked before a tool is used. Give this workflow a tool first.")
    label = _default_server().label
    lock_policy(workflow)
    readings = PolicyReading.objects.filter(workflow=workflow)
    if any(map(is_under_way, readings)):
        raise Conflict("A document is being read for this workflow already. Wait for it, or stop it.")
    rates.count_or_refuse(rates.POLICY_READINGS, str(by.pk))
    readings.delete()
    reading = readings.create(
        workflow=workflow, name=name[:200], sentences=sentences, asked_by=by, model=label, alive_at=timezone.now()
    )
    audit.record(by, "rules.requested", workflow, model=label, sentences=len(sentences))
    transaction.on_commit(
        lambda: current_app.send_task(READ_TASK, (reading.pk,), retry=False, ignore_result=True), robust=True
    )
    return reading


def is_under_way(reading: PolicyReading) -> bool:
    return reading.alive_at is not None and reading.alive_at > timezone.now() - PRESUMED_LOST_AFTER


def _default_server() -> Server:
    try:
        server = server_named("")
    except UnreadableSecret as error:
        raise Refused(str(error)) from None
    if server is None:
        raise Refused("Reading a document needs a model, and none is set up yet. Add one under Models.")
    return server


@shared_task(name=READ_TASK)
def read_document(reading_id: int) -> None:
    """Claim the reading and store what each request finds. One that is taken, or presumed lost, is skipped."""
    now = timezone.now()
    unclaimed = PolicyReading.objects.filter(pk=reading_id, sentences_read=None, alive_at__gt=now - PRESUMED_LOST_AFTER)
    reading = unclaimed.select_related("workflow", "asked_by").first()
    if reading is None or not unclaimed.update(sentences_read=0, alive_at=now):
        return
    reader, failure = _Reader(reading), ""
    try:
        reader.read()
    except (Refused, ModelError) as error:
        failure = str(error)
    except Exception:
        logger.exception("The policy document for workflow %s could not be read", reading.workflow_id)
        failure = "Something went wrong in Handrail. If it happens again, the server's log says why."
    with transaction.atomic():
        reader.row.update(alive_at=None, failure=failure)
        spent = {"model": reading.model, "tokens": reader.tokens, "cost": reader.cost}
        audit.record(reading.asked_by, "rules.proposed", reading.workflow, **spent)


class _Reader:
    def __init__(self, reading: PolicyReading) -> None:
        self._reading, self.row = reading, PolicyReading.objects.filter(pk=reading.pk)
        self._charges: list[Charge] = []
        self._proposals: dict[str, ProposedRule] = {}
        self._in_force = rules_in(own_policy(reading.workflow))
        self._names = {rule.name.casefold() for rule in self._in_force}

    @property
    def tokens(self) -> int:
        return sum(charge.tokens for charge in self._charges)

    @property
    def cost(self) -> str:
        """Empty if the model has no price."""
        costs = [Decimal(charge.cost) for charge in self._charges if charge.cost is not None]
        return f"{sum(costs):f}" if costs else ""

    def read(self) -> None:
        """Raises ModelError, or Refused if the reading is to stop."""
        workflow, sentences, server = self._reading.workflow, self._reading.sentences, _default_server()
        prompt, fit = system_prompt(describe_tools(workflow, self._reading.asked_by)), RuleFit(current_file(workflow))
        for start, end in _stretches(sentences):
            before = sentences[max(start - SENTENCES_BEFORE, 0) : start]
            found = find_rules(lambda asked: self._ask(server, asked), prompt, before, sentences[start:end], fit)
            self._store(found, start, end)

    def _ask(self, server: Server, messages: list[Message]) -> str:
        self._heartbeat()
        asked, deadline = event_loop.submit(client.ask_retrying(server, messages)), monotonic() + TIMEOUT_SECONDS
        try:
            while not wait([asked], min(HEARTBEAT_SECONDS, TIMEOUT_SECONDS)).done:
                if monotonic() > deadline:
                    raise ModelError(f"The model gave no answer within {TIMEOUT_SECONDS} seconds.")
                self._heartbeat()
        finally:
            asked.cancel()
        self._charge(server, asked.exception() or asked.result())
        return asked.result().text

    def _charge(self, server: Server, outcome: object) -> None:
        if isinstance(outcome, Billed) and outcome.charge:
            self._charges.append(outcome.charge)
        elif isinstance(outcome, Reply):
            self._charges.append(Charge(server.label, outcome.usage.tokens_in + outcome.usage.tokens_out, None, False))
        self.row.update(tokens=self.tokens, cost=self.cost)

    def _heartbeat(self) -> None:
        if stopping.done() or not self.row.update(alive_at=timezone.now()):
            raise Refused(INTERRUPTED)
        if connection.vendor == "postgresql" and not connection.in_atomic_block:
            connection.close()  # back to the pool that runs share

    @transaction.atomic
    def _store(self, found: Findings, start: int, end: int) -> None:
        reading, in_force = self._reading, set(map(meaning_of, self._in_force))
        reading.left_out |= {str(start + at): why for at, why in found.left_out.items()}
        reading.failed |= {str(start + at): why for at, why in found.failed.items()}
        if not self.row.update(sentences_read=end, left_out=reading.left_out, failed=reading.failed):
            raise Refused(INTERRUPTED)
        for rule, places in found.rules:
            if (meaning := meaning_of(rule)) not in self._proposals:
                if len(self._proposals) >= MAX_RULES:
                    raise Refused(f"A workflow can have at most {MAX_RULES} rules, so no more were proposed.")
                is_new = meaning not in in_force
                named = rule.model_dump(mode="json") | {"name": self._free_name(rule.name) if is_new else rule.name}
                state = ProposedRule.State.OPEN if is_new else ProposedRule.State.ACCEPTED
                self._proposals[meaning] = ProposedRule(reading=reading, rule=named, sentences=[], state=state)
            proposal = self._proposals[meaning]
            proposal.sentences = sorted({*proposal.sentences, *(start + at for at in places)})
            proposal.save(update_fields=["sentences"] if proposal.pk else None)

    def _free_name(self, name: str) -> str:
        numbered = (name if number == 1 else f"{name[:190]} ({number})" for number in count(1))
        free = next(one for one in numbered if one.casefold() not in self._names)
        self._names.add(free.casefold())
        return free


def _stretches(sentences: Sequence[str]) -> Iterator[tuple[int, int]]:
    """The start and the end of each stretch of sentences that one request is about."""
    start = length = 0
    for at, sentence in enumerate(sentences):
        if at - start >= SENTENCES_PER_REQUEST or length + len(sentence) > LENGTH_PER_REQUEST:
            yield start, at
            start, length = at, 0
        length += len(sentence)
    yield start, len(sentences)
