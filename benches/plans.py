"""Made-up plans of any size, with the sections and proportions of real ones."""

from __future__ import annotations

import hashlib
import json
from typing import Any

Json = dict[str, Any]
MARKS = {"master_password": True, "labels": {}, "listener": [{"sources": [False]}] * 3}


def attributes(seed: str, index: int) -> Json:
    unique = hashlib.sha256(f"{seed}/{index}".encode()).hexdigest()
    access = {"grants": [{"to": f"group:{unique[:10]}", "may": ["read", "list", "watch"], "on": "objects/*"}]}
    return {
        "id": f"node-{unique[:16]}",
        "self_link": f"https://cloud.example.com/v1/regions/north-1/nodes/{unique[16:44]}",
        "display_name": f"Node {index}",
        "replicas": 1 + index % 5,
        "master_password": unique[44:],
        "access": json.dumps(access),
        "labels": {"estate": seed, "owner": f"team-{index % 7}", "tier": "standard", "managed_by": "terraform"},
        "listener": [
            {"port": port, "protocol": "tcp", "sources": [f"172.16.{index % 200}.0/24"], "note": "", "logged": False}
            for port in (22, 443, 9100)
        ],
        "maintenance_window": None,
    }


def plan(resources: int, seed: str, kind: str = "cloud_node", flaps: bool = True, drift: int = 0) -> bytes:
    """One resource in 50 comes back in lower case if it `flaps`. The second has drifted by `drift`."""
    changes, drifted, planned, prior, blocks = [], [], [], [], []
    for index in range(resources):
        wanted = attributes(seed, index)
        remote = dict(wanted)
        if flaps and index % 50 == 0:
            remote["display_name"] = wanted["display_name"].lower()
        head = {"address": f"{kind}.n{index}", "mode": "managed", "type": kind, "name": f"n{index}"}
        named = {**head, "provider_name": "example.com/acme/cloud"}
        masks = {"after_unknown": {}, "before_sensitive": MARKS, "after_sensitive": MARKS}
        if drift and index == 1:
            remote["replicas"] += drift
            drifted.append({**named, "change": {"actions": ["update"], "before": wanted, "after": remote, **masks}})
        action = "no-op" if remote == wanted else "update"
        changes.append({**named, "change": {"actions": [action], "before": remote, "after": wanted, **masks}})
        planned.append({**named, "values": wanted, "sensitive_values": MARKS})
        prior.append({**named, "values": remote, "sensitive_values": MARKS})
        blocks.append({**head, "expressions": {"display_name": {"constant_value": wanted["display_name"]}}})
    document = {
        "format_version": "1.2",
        "terraform_version": "1.9.0",
        "planned_values": {"root_module": {"resources": planned}},
        "resource_drift": drifted,
        "resource_changes": changes,
        "prior_state": {"values": {"root_module": {"resources": prior}}},
        "configuration": {"root_module": {"resources": blocks}},
    }
    return json.dumps(document, separators=(",", ":")).encode()


def of_size(megabytes: int, seed: str) -> bytes:
    each = len(plan(100, seed)) // 100
    return plan(megabytes * 1_000_000 // each, seed)
