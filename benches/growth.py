#!/usr/bin/env python3
"""Posts and reads back each history of shapes.py at two sizes. Ten times the size may cost 15 times as much."""

from __future__ import annotations

import argparse
import json
import sys
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import shapes
from process import Server, serving

MAX_GROWTH = 15
# A shorter time is mostly noise.
MIN_SECONDS = 0.1


@dataclass
class Cost:
    posting: float
    reading: float
    longest_wait: float
    peak_memory: int


def read_back(server: Server) -> None:
    run = server.json("runs?workspace=main&limit=1")["items"][0]["id"]
    paths = ["/", "/drift", "/workspaces/1", f"/runs/{run}", f"/api/v1/briefs?run={run}&values=true"]
    for kind in ("findings", "drift"):
        paths += [f"/{kind}/{item['id']}" for item in server.json(f"{kind}?workspace=main")["items"][:1]]
    for path in paths:
        server.call(path)


def longest_wait(server: Server, is_done: threading.Event) -> float:
    """Of another workspace's small plans, and of a page."""
    waits, empty = [0.0], json.dumps({"format_version": "1.2", "resource_changes": []}).encode()
    while not is_done.wait(0.1):
        waits += [server.call("/api/v1/plans?workspace=other", empty)[0], server.call("/workspaces")[0]]
    return max(waits)


def cost(posts: list[tuple[str, bytes]]) -> Cost:
    is_done = threading.Event()
    with (
        tempfile.TemporaryDirectory() as folder,
        serving(f"sqlite://{folder}/growth.db") as server,
        ThreadPoolExecutor(1) as pool,
    ):
        waiting, started = pool.submit(longest_wait, server, is_done), time.perf_counter()
        try:
            posting = sum(server.call(f"/api/v1/{path}", body)[0] for path, body in posts)
            read_back(server)
        finally:
            is_done.set()
        return Cost(posting, time.perf_counter() - started - posting, waiting.result(), server.peak_memory())


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shapes", nargs="*", metavar="SHAPE", help=f"default: all of {', '.join(shapes.SHAPES)}")
    steep = []
    for name in parser.parse_args().shapes or shapes.SHAPES:
        make, size = shapes.SHAPES[name]
        small, large = cost(list(make(size))), cost(list(make(10 * size)))
        growth = (large.posting + large.reading) / max(small.posting + small.reading, MIN_SECONDS)
        steep += [name] if growth > MAX_GROWTH else []
        print(
            f"{name}: {growth:.1f} times. At {10 * size} posted in {large.posting:.2f} s,",
            f"read in {large.reading:.2f} s, {large.peak_memory >> 20} MiB, others waited {large.longest_wait:.2f} s",
            flush=True,
        )
    print(f"Over {MAX_GROWTH} times: {', '.join(steep) or 'none'}")
    return 1 if steep else 0


if __name__ == "__main__":
    sys.exit(main())
