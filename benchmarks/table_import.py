"""Time and memory of importing a table and of updating every row by its key.

Each size gets a fresh embedded server. Needs Linux, for /proc.

python benchmarks/table_import.py [ROWS ...]
"""

import os
import re
import socket
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import httpx2

MANAGE = [sys.executable, str(Path(__file__).resolve().parent.parent / "manage.py")]


def orders(count: int, note: str = "Leave it at the door") -> bytes:
    """As German Excel saves them, so that two of the eight columns have to be rewritten."""
    lines = ["Order;Customer;Country;Zip;Total;Items;Due;Note"]
    lines += [
        f"A-{n};Zoë Müller {n % 977};NA;{n % 9999:05};{n % 9 + 1}.{n % 1000:03},{n % 100:02};{n % 12};"
        f"{n % 28 + 1:02}.{n % 12 + 1:02}.2030;{note}"
        for n in range(count)
    ]
    return "\r\n".join(lines).encode("cp1252")


def megabytes(pid: int, field: str) -> float:
    return int(re.findall(rf"{field}:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())[0]) / 1024


def cpu_seconds(pid: int) -> float:
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def wait_until_up(api: httpx2.Client) -> None:
    for _ in range(600):
        with suppress(httpx2.TransportError):
            api.get("/tables").raise_for_status()
            return
        time.sleep(0.2)
    raise TimeoutError("The server did not start.")


def measure(api: httpx2.Client, pid: int, count: int, address: str, note: str) -> str:
    content = orders(count, note)
    Path(f"/proc/{pid}/clear_refs").write_text("5")  # so that the peak counts from now
    idle, cpu, began, longest_wait = megabytes(pid, "VmRSS"), cpu_seconds(pid), time.monotonic(), 0.0
    with ThreadPoolExecutor() as pool:
        reply = pool.submit(api.post, address, content=content)
        while not reply.done():
            asked = time.monotonic()
            api.post("/files?filename=other.txt", content=b"x").raise_for_status()
            longest_wait = max(longest_wait, time.monotonic() - asked)
            with suppress(TimeoutError):
                reply.result(0.5)
    wall, cpu, peak = time.monotonic() - began, cpu_seconds(pid) - cpu, megabytes(pid, "VmHWM") - idle
    table = reply.result().raise_for_status().json()["id"]
    (last,) = api.get(f"/tables/{table}/rows?offset={count - 1}").json()["items"]
    assert (last["Order"], last["Note"]) == (f"A-{count - 1}", note), last
    size = len(content) / 1e6
    return f"{count:,} | {size:.1f} MB | {wall:.1f} s | {cpu:.1f} s | {peak:.0f} MB | {longest_wait:.2f} s |"


def on_a_fresh_server(count: int) -> str:
    with tempfile.TemporaryDirectory() as folder, socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        port = free.getsockname()[1]
        free.close()
        environment = {name: value for name, value in os.environ.items() if name not in ("DATABASE_URL", "REDIS_URL")}
        environment["HANDRAIL_DATA"] = folder
        added = subprocess.check_output([*MANAGE, "user", "add", "bench", "--role", "builder"], env=environment)
        headers = {"Authorization": f"Bearer {added.split()[-1].decode()}"}
        serve = [*MANAGE, "serve", "--port", str(port)]
        with (
            subprocess.Popen(serve, env=environment, stdout=subprocess.DEVNULL) as server,
            httpx2.Client(base_url=f"http://127.0.0.1:{port}/api/v1", headers=headers, timeout=600) as api,
        ):
            try:
                wait_until_up(api)
                warm = api.post("/tables?filename=warm.csv", content=orders(50)).raise_for_status().json()["id"]
                new = measure(api, server.pid, count, "/tables?filename=orders.csv", "Leave it at the door")
                update = f"/tables/{warm + 1}/rows?filename=orders.csv&mode=update&key=Order"
                return (
                    f"| New table | {new}\n| Update | {measure(api, server.pid, count, update, 'Ring the bell twice!')}"
                )
            finally:
                server.terminate()


if __name__ == "__main__":
    print("| Import | Rows | File | Wall time | CPU time | Peak memory over idle | Slowest other write |")
    print("|---" * 7 + "|")
    for rows in map(int, sys.argv[1:] or (10_000, 50_000, 100_000)):
        print(on_a_fresh_server(rows), flush=True)
