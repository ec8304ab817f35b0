"""Histories that grow in one direction each. Every function takes a size, and yields the requests to post."""

from __future__ import annotations

import json
import random
from collections.abc import Callable, Iterable, Iterator
from datetime import UTC, datetime, timedelta
from typing import Any

Json = dict[str, Any]
# A path under /api/v1/, and its body.
Posts = Iterator[tuple[str, bytes]]
START = datetime.now(UTC) - timedelta(days=200)
SHAPES: dict[str, tuple[Callable[[int], Posts], int]] = {}


def shape(size: int) -> Callable[[Callable[[int], Posts]], Callable[[int], Posts]]:
    def register(make: Callable[[int], Posts]) -> Callable[[int], Posts]:
        SHAPES[make.__name__] = (make, size)
        return make

    return register


def change(address: str, before: Json | None, after: Json | None, **more: Any) -> Json:
    kind, name = address.split("[")[0].split(".")[-2:]
    action = "create" if before is None else "delete" if after is None else "update"
    sides = {"actions": [action], "before": before, "after": after, "after_unknown": {}, **more}
    return {"address": address, "mode": "managed", "type": kind, "name": name, "provider_name": "a/c", "change": sides}


def night(hour: int, changes: Iterable[Json], workspace: str = "main", log: str = "", **sections: Any) -> Posts:
    """A plan and its apply."""
    at = f"{START + timedelta(hours=hour):%Y-%m-%dT%H:%M:%SZ}"
    plan = {"format_version": "1.2", "terraform_version": "1.9.0", "resource_changes": list(changes), **sections}
    yield f"plans?workspace={workspace}&at={at}&commit=c{hour}&files_hash=f", json.dumps(plan).encode()
    yield f"applies?workspace={workspace}&commit=c{hour}&status={'failed' if log else 'ok'}", log.encode()


def nights(changes: Iterable[Json], log: str = "", **sections: Any) -> Posts:
    listed = list(changes)
    for hour in range(3):
        yield from night(hour, listed, log=log, **sections)


def one(before: Any, after: Any) -> Posts:
    return nights([change("c_thing.a", {"id": "a", "value": before}, {"id": "a", "value": after})])


def respelled(address: str) -> Json:
    return change(address, {"id": address, "name": "web"}, {"id": address, "name": "Web"})


def drifted(changes: Iterable[Json]) -> list[Json]:
    swapped = ((one, one["change"]) for one in changes)
    return [{**one, "change": {**sides, "before": sides["after"], "after": sides["before"]}} for one, sides in swapped]


@shape(1000)
def map_keys(size: int) -> Posts:
    return one({f"k{n}": f"v{n}" for n in range(size)}, {f"k{n}": f"V{n}" for n in range(size)})


@shape(1000)
def drifting_map(size: int) -> Posts:
    for hour in range(3):
        tags = {f"team:{n}": f"{hour}" for n in range(size)}
        changes = [change("c_thing.a", {"id": "a", "tags": tags}, {"id": "a", "tags": {"own": "1"}})]
        yield from night(hour, changes, resource_drift=drifted(changes))


@shape(200)
def reordered_blocks(size: int) -> Posts:
    wanted = [{"name": f"r{n}", "port": n, "protocol": "udp", "from": [f"10.0.{n % 200}.0/24"]} for n in range(size)]
    return one([{**rule, "protocol": "UDP"} for rule in random.Random(1).sample(wanted, size)], wanted)


@shape(2000)
def replaced_items(size: int) -> Posts:
    return one([f"old-{n}" for n in range(size)], [f"new-{n * 7}" for n in range(size)])


@shape(5000)
def json_document(size: int) -> Posts:
    panels = [{"id": n, "title": f"Panel {n}", "query": {"expr": f"sum(load_{n})"}} for n in range(size)]
    return one(json.dumps(panels, indent=2), json.dumps(panels))


@shape(1000)
def yaml_document(size: int) -> Posts:
    return one(*("".join(f"k{n}:\n  size: {n + shift}\n" for n in range(size)) for shift in (0, 1)))


@shape(3000)
def edited_lines(size: int) -> Posts:
    return one(*("".join(f"echo {word if n % 2 else ''} {n}\n" for n in range(size)) for word in ("old", "new")))


@shape(1000)
def flapping_resources(size: int) -> Posts:
    return nights(respelled(f'module.m["{n}"].c_thing.a') for n in range(size))


@shape(200)
def distinct_problems(size: int) -> Posts:
    return nights(respelled(f"c_kind{n}.a") for n in range(size))


@shape(500)
def drifting_resources(size: int) -> Posts:
    for hour in range(3):
        sides = ({"id": f"i{n}", "size": hour + 2} for n in range(size))
        changes = [change(f"c_thing.{side['id']}", side, {**side, "size": 1}) for side in sides]
        yield from night(hour, changes, resource_drift=drifted(changes))


def cascade(size: int, upstream: Callable[[int], int]) -> Posts:
    changes, blocks = [respelled("c_thing.n0")], [{"address": "c_thing.n0", "expressions": {}}]
    for n in range(1, size):
        changes.append(change(f"c_thing.n{n}", {"id": f"{n}", "x": "a"}, {"id": f"{n}"}, after_unknown={"x": True}))
        references = [f"c_thing.n{upstream(n)}.x", f"c_thing.n{upstream(n)}"]
        blocks.append({"address": f"c_thing.n{n}", "expressions": {"x": {"references": references}}})
    named = [{**block, "mode": "managed", "type": "c_thing", "name": str(block["address"])[8:]} for block in blocks]
    return nights(changes, configuration={"root_module": {"resources": named}})


@shape(300)
def long_cascade(size: int) -> Posts:
    return cascade(size, lambda n: n - 1)


@shape(300)
def wide_cascade(size: int) -> Posts:
    return cascade(size, lambda _: 0)


@shape(300)
def cascade_between_instances(size: int) -> Posts:
    changes = [respelled(f"c_thing.a[{n}]") for n in range(size)]
    changes += [change(f"c_thing.b[{n}]", {"x": "a"}, {}, after_unknown={"x": True}) for n in range(size)]
    head = {"mode": "managed", "type": "c_thing"}
    reader = {**head, "address": "c_thing.b", "name": "b", "expressions": {"x": {"references": ["c_thing.a"]}}}
    blocks = [{**head, "address": "c_thing.a", "name": "a"}, reader]
    return nights(changes, configuration={"root_module": {"resources": blocks}})


@shape(1000)
def outputs(size: int) -> Posts:
    return nights([], output_changes={f"o{n}": {"actions": ["update"], "before": n, "after": 0} for n in range(size)})


@shape(500)
def replaced_addresses(size: int) -> Posts:
    gone = [change(f"c_thing.old{n}", {"id": f"id-{n}", "name": f"name-{n}"}, None) for n in range(size)]
    return nights(gone + [change(f"c_thing.new{n}", None, {"name": f"name-{n}"}) for n in range(size)])


@shape(100)
def rules(size: int) -> Posts:
    common = {"attribute": "size", "reason": "Scaled"}
    declared = [{"line": 1, "rule": {"name": f"r{n}", "address": f"c_thing.i{n}", **common}} for n in range(size)]
    yield "rules/sync", json.dumps({"source": "benchmark", "rules": declared}).encode()
    yield from drifting_resources(5 * size)


@shape(300)
def rival_workspaces(size: int) -> Posts:
    for hour in range(6):
        own, other = ("main", "rival") if hour % 2 else ("rival", "main")
        sides = ({"id": f"object-{n:08}", "owner": f"{other}-{n}"} for n in range(size))
        changes = [change(f"c_thing.a{n}", side, {**side, "owner": f"{own}-{n}"}) for n, side in enumerate(sides)]
        yield from night(hour, changes, own, resource_drift=drifted(changes))


@shape(2000)
def secrets(size: int) -> Posts:
    after = {f"app{n}_password": f"common-start-{n:06}{'x' * (n % 40)}" if n % 2 else f"p{n}" for n in range(size)}
    return nights(change(f"c_thing.{name}", None, {name: text, "note": f"on {text}"}) for name, text in after.items())


@shape(300)
def failed_apply(size: int) -> Posts:
    log = "".join(f"\nError: refused {n}\n\n  with c_thing.a{n},\n  on main.tf line 1:\n" for n in range(size))
    return nights((respelled(f"c_thing.a{n}") for n in range(size)), log)


@shape(50_000)
def long_log(size: int) -> Posts:
    lines = (f"2026-01-01T00:00:00Z \x1b[1mc_thing.a{n}: Refreshing state... [id={n}]\x1b[0m\n" for n in range(size))
    yield (
        "plans?workspace=main",
        ("".join(lines) + "No changes. Your infrastructure matches the configuration.\n").encode(),
    )


@shape(40)
def newest_first(size: int) -> Posts:
    for hour in reversed(range(size)):
        yield from night(hour, [respelled(f"c_thing.a{n}") for n in range(5)])


@shape(100)
def random_order(size: int) -> Posts:
    for hour in random.Random(1).sample(range(size), size):
        yield from night(hour, [respelled(f"c_thing.a{n}") for n in range(5)])


@shape(60)
def short_lived_resources(size: int) -> Posts:
    for hour in range(size):
        yield from night(hour, [respelled(f"c_thing.preview{hour // 3}_{n}") for n in range(10)])
