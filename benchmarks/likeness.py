"""How well like requests are told from unlike ones, at each threshold.

    python benchmarks/likeness.py [RECORDINGS.jsonl.gz]

With no file it uses the model-labelled requests that the tests use. In recordings from WorkBench, two requests are
alike if they are of one task, and unlike if they are of different tasks in the same domain.
"""

import gzip
import json
import sys
from itertools import combinations
from pathlib import Path

from workflows.agent.lessons.similarity import REQUEST_THRESHOLD, are_similar_requests, request_terms

LABELLED = Path(__file__).parents[1] / "tests/workflows/agent/lessons/requests.json"
Request = tuple[str, str, str]  # its workflow, its topic, its words


def labelled() -> set[Request]:
    return {("shop", topic, text) for topic, texts in json.loads(LABELLED.read_text()).items() for text in texts}


def recorded(path: str) -> set[Request]:
    with gzip.open(path, "rt") as lines:
        runs = [run for run in map(json.loads, lines) if run["source"] == "workbench"]
    return {
        (run["task"].partition("/")[0], run["task"], next(m["content"] for m in run["messages"] if m["role"] == "user"))
        for run in runs
    }


def main() -> None:
    requests = recorded(sys.argv[1]) if sys.argv[1:] else labelled()
    known = [(workflow, topic, request_terms(text)) for workflow, topic, text in requests]
    pairs = [(one[1] == other[1], one[2], other[2]) for one, other in combinations(known, 2) if one[0] == other[0]]
    like = sum(is_like for is_like, _, _ in pairs)
    print(f"{len(requests):,} requests, {like:,} like pairs, {len(pairs) - like:,} unlike pairs")
    print("threshold  like pairs found  unlike pairs taken for like")
    for threshold in (0.3, 0.35, 0.4, 0.45, 0.5, 0.55, 0.6, 0.7):
        taken = [is_like for is_like, one, other in pairs if are_similar_requests(one, other, threshold)]
        found, wrong = sum(taken) / like, (len(taken) - sum(taken)) / (len(pairs) - like)
        print(f"{threshold:9.2f}  {found:16.1%}  {wrong:27.1%}{'  in use' if threshold == REQUEST_THRESHOLD else ''}")


if __name__ == "__main__":
    main()
