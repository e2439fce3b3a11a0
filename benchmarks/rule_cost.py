"""What business rules add to a call at step 5 and at step 500: python -m benchmarks.rule_cost

It times all that the engine does for the rules of one write, in a made-up run that has had so many calls. All the
rules are on that one tool and are kept, so each is worked out in full. It uses an empty database of its own.
"""

from datetime import timedelta
from statistics import quantiles
from time import thread_time_ns

from benchmarks.database import empty_database

TRIES, EARLY, LATE, RULES = 300, 5, 500, 50
REQUESTER = {"id": "C-7001", "email": "ann@example.com"}
REFUND = {"order": "A17", "amount": 22.5, "reason": "broken", "account": "C-7001", "skus": ["K1", "K2", "K3"]}
# Each is written with another number in every rule, so that no two rules are the same.
PLAIN = (
    "{{call.amount}} <= N",
    'ONE_OF({{call.reason}}, "late", "broken", "code N")',
    "AND({{call.account}} = {{requester.id}}, {{call.amount}} < N)",
    'ALL({{call.skus}}, {{item.value}} <> "gift N")',
    "AND({{call.amount}} > 0, COUNT({{earlier.check_stock}}) <= N)",
)
SETS = {
    "No rules": (),
    f"{RULES} rules with no look-up": [PLAIN[place % len(PLAIN)] for place in range(RULES)],
    "One rule with a total, and its lock": ["{{total.amount}} <= N"],
}


def measure() -> None:
    from monitor.policies.store import set_policy
    from tests.support.files import block, chain
    from workflows.engine import calls, events, lease
    from workflows.engine.active import ActiveRun
    from workflows.engine.rules import counted_calls
    from workflows.engine.tool import Tool, never_sent
    from workflows.models import Run, Version, Workflow
    from workflows.tools.kinds import build_tool

    counted_calls.POLICY_LAG = timedelta(0)  # or the first seconds of a new policy would be all that is timed
    file, tool = chain(block("agent"), block("end")), Tool("refund", "", "write", {}, never_sent)

    def run_up_to(version: Version, step: int) -> ActiveRun:
        held = lease.Lease()
        active = ActiveRun(Run.objects.create(workflow=version.workflow, version=version, lease=held.token), held)
        active.add(events.RunStarted({"message": "Hello"}, requester=REQUESTER))
        active.add(events.BlockStarted("agent"))
        for earlier in range(1, step):
            active.add(events.CallPlanned(str(earlier), "check_stock" if earlier < 3 else "search", {"page": earlier}))
            active.add(events.CallFinished(str(earlier), "ok", {"found": earlier}))
        active.add(events.CallPlanned("last", tool.name, REFUND, "write"))
        return active

    def microseconds(active: ActiveRun) -> float:
        began = thread_time_ns()
        with calls.checked_by_rules(active, active.state.calls["last"], tool, (), "", build_tool) as clearance:
            assert not clearance.stopping, clearance.stopping
        return (thread_time_ns() - began) / 1000

    print(f"| Median µs of CPU, with quartiles | At step {EARLY} | At step {LATE} |\n|---|---|---|")
    for label, formulas in SETS.items():
        version = Version.objects.create(
            workflow=Workflow.objects.create(name=label, draft=file), number=1, content=file
        )
        rules = [
            {"name": f"Rule {number}", "tool": tool.name, "require": formula.replace(" N", f" {number}")}
            for number, formula in enumerate(formulas, 100)
        ]
        set_policy(version.workflow, {"business_rules": {"rules": rules}}, by=None, check_rules=False)
        runs = [run_up_to(version, step) for step in (EARLY, LATE)]
        times = zip(*([microseconds(active) for active in runs] for _ in range(TRIES)), strict=True)
        spreads = ("{1:,.0f} ({0:,.0f}–{2:,.0f})".format(*quantiles(one)) for one in times)
        print(f"| {label} | {' | '.join(spreads)} |")


if __name__ == "__main__":
    with empty_database():
        measure()
