"""Corrective retrieval against plain search: python -m benchmarks.retrieval POLICY BASE_URL MODEL

POLICY is the retail policy of τ-bench, as Markdown. BASE_URL is a Chat Completions server; its key, if it needs one,
is read from OPENAI_API_KEY. The questions are in retrieval_questions.csv. A model wrote them, and labelled each with
the headings under which the policy answers it. What is measured is the passages that an agent would be given.
"""

import asyncio
import csv
import os
import sys
from collections import Counter
from pathlib import Path

from benchmarks.database import empty_database

QUESTIONS = Path(__file__).with_name("retrieval_questions.csv")


def heading_of(passage):
    return passage["heading"].split(" › ")[-1]


def measure(policy, base_url, model, counts):
    """For each question: its kind, its labels, and the headings that each way of searching gave."""
    from workflows.agent.skills.corrective_retrieval import graded_searches
    from workflows.agent.skills.shared.search_results import items_in
    from workflows.graph.file import KnowledgeAction
    from workflows.llm import client
    from workflows.llm.failures import ModelError
    from workflows.llm.servers import Server
    from workflows.models import Passage
    from workflows.resources.knowledge import changes
    from workflows.tools.knowledge import knowledge_tool

    changes.add_document(changes.create_collection("Policy", by=None), policy.name, policy.read_bytes(), by=None)
    tool = knowledge_tool(KnowledgeAction(name="policy", kind="knowledge", collection="Policy"))
    server = Server(model, base_url, model, os.environ.get("OPENAI_API_KEY", ""))
    headings = set(map(heading_of, Passage.objects.values("heading")))
    questions = list(csv.DictReader(QUESTIONS.read_text().splitlines()))
    labels = [set(filter(None, one["headings"].split("|"))) for one in questions]
    if missing := set().union(*labels) - headings:
        sys.exit(f"{policy} is not the policy that the questions are about. It has no heading “{min(missing)}”.")

    with asyncio.Runner() as runner:

        def search(question):
            return items_in(runner.run(tool.send({"question": question}, "")).value) or []

        def ask(purpose, messages, shape):
            counts[f"requests {purpose}"] += 1
            try:
                return runner.run(client.ask(server, messages, shape=shape)).text
            except ModelError as error:
                counts[f"requests that failed: {error}"] += 1
                return None

        for one, wanted in zip(questions, labels, strict=True):
            plain = search(one["question"])
            searches = list(graded_searches(one["question"], plain, search, ask))
            counts["second searches"] += len(searches) - 1
            counts["passages left without a grade"] += sum(graded.ungraded for graded in searches)
            given = [list(map(heading_of, passages)) for passages in (plain, searches[-1].kept)]
            print(one["question"], *given, [graded.query for graded in searches[1:]], sep=" | ", file=sys.stderr)
            yield one["kind"], wanted, given


def figures(outcomes, way):
    def share(checks):
        return f"{sum(checks)} of {len(checks)}"

    rows = [(kind, wanted, given[way]) for kind, wanted, given in outcomes]
    answered = [(wanted, given) for _, wanted, given in rows if wanted]
    return {
        **{
            f"{name} questions with a right passage": share([bool(w & set(g)) for k, w, g in rows if k == kind])
            for kind, name in (("direct", "Direct"), ("paraphrase", "Paraphrased"))
        },
        "Unanswered questions with no passage": share([not given for _, wanted, given in rows if not wanted]),
        "All questions right": share([bool(wanted & set(given)) if wanted else not given for _, wanted, given in rows]),
        "Passages given that are right": share([one in wanted for _, wanted, given in rows for one in given]),
        "Answerable questions with no passage": share([not given for _, given in answered]),
    }


def main(policy, base_url, model):
    counts = Counter()
    with empty_database():
        outcomes = list(measure(Path(policy), base_url, model, counts))
    plain, corrective = figures(outcomes, 0), figures(outcomes, 1)
    print(f"| | Plain search | Corrective, with {model} |\n|---|---|---|")
    for name in plain:
        print(f"| {name} | {plain[name]} | {corrective[name]} |")
    print("", *(f"{count} {name}" for name, count in counts.items()), sep="\n")


if __name__ == "__main__":
    main(*sys.argv[1:]) if len(sys.argv) == 4 else sys.exit(__doc__)
