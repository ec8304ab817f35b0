#!/usr/bin/env python3
"""Measures what `driftline exec` adds to a real Terraform's plan, with and without a second plan.

It needs `terraform`, and in DRIFTLINE_TEST_PLUGINS the providers that .ci/pipelines.sh installs.
"""

from __future__ import annotations

import argparse
import json
import os
import statistics
import subprocess
import tempfile
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from process import BINARY, TOKEN, serving

# The first user flaps. That defers a read, so that one other resource is unknown.
MODULE = """
terraform {
  required_providers {
    restapi = { source = "registry.terraform.io/hashicorp/restapi" }
    local   = { source = "registry.terraform.io/hashicorp/local" }
  }
}
variable "url" {}
variable "size" {}
provider "restapi" { uri = var.url }
resource "restapi_object" "user" {
  count = var.size - 1
  path  = "/users"
  data  = jsonencode({ id = "u${count.index}", name = count.index == 0 ? "Admin" : "user" })
}
data "local_file" "rule" {
  filename   = "main.tf"
  depends_on = [restapi_object.user]
}
resource "terraform_data" "policy" { input = data.local_file.rule.content }
"""


class Api(BaseHTTPRequestHandler):
    """Writes everything in lower case, and answers a read after `delay` seconds."""

    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    users: dict[str, bytes] = {}  # noqa: RUF012
    delay = 0.0

    def do_GET(self) -> None:
        time.sleep(self.delay)
        self.answer(self.users[self.path])

    def do_POST(self) -> None:
        user = self.rfile.read(int(self.headers["Content-Length"])).lower()
        self.users[f"/users/{json.loads(user)['id']}"] = user
        self.answer(user)

    do_PUT = do_POST

    def answer(self, body: bytes) -> None:
        self.send_response(200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_: object, **__: object) -> None:
        pass


def run(line: str, folder: str, settings: dict[str, str]) -> tuple[float, float]:
    """The seconds that a command took, and how many of them came after its last line of standard output."""
    started = last_line = time.perf_counter()
    with subprocess.Popen(
        line.split(), cwd=folder, env=settings, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
    ) as process:
        for _ in process.stdout or []:
            last_line = time.perf_counter()
    if process.returncode != 0:
        raise RuntimeError(f"{line} exited {process.returncode}")
    ended = time.perf_counter()
    return ended - started, ended - last_line


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--resources", type=int, default=2000)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--read-ms", type=int, nargs="+", default=[0, 200], help="how long the API takes for a read")
    args = parser.parse_args()
    api = ThreadingHTTPServer(("127.0.0.1", 0), Api)
    threading.Thread(target=api.serve_forever, daemon=True).start()
    with (
        tempfile.TemporaryDirectory() as folder,
        tempfile.TemporaryDirectory() as data,
        serving(f"sqlite://{data}/exec.db") as server,
    ):
        Path(folder, "main.tf").write_text(MODULE)
        settings = os.environ | {
            "CHECKPOINT_DISABLE": "1",
            "DRIFTLINE_URL": f"http://{server.address}",
            "DRIFTLINE_TOKEN": TOKEN,
            "DRIFTLINE_WORKSPACE": "main",
            "TF_VAR_url": f"http://127.0.0.1:{api.server_port}",
            "TF_VAR_size": str(args.resources),
        }
        wrapped, plan = f"{Path(BINARY).resolve()} exec", "terraform plan -out=tfplan"
        run(f"terraform init -plugin-dir={os.environ['DRIFTLINE_TEST_PLUGINS']}", folder, settings)
        for _ in range(2):
            run(f"{wrapped} -- terraform apply -auto-approve", folder, settings)
        lines = [plan, "terraform show -json tfplan", f"{wrapped} -- {plan}", f"{wrapped} --gate -- {plan}"]
        for read_ms in args.read_ms:
            Api.delay = read_ms / 1000
            rounds = [[run(line, folder, settings) for line in lines] for _ in range(args.rounds)]
            bare, show = (statistics.median(one[at][0] for one in rounds) for at in (0, 1))
            # Two plans differ by more than `exec` adds, so only the time after the plan's output is compared.
            added, gated = (statistics.median(one[at][1] - one[0][1] for one in rounds) for at in (2, 3))
            print(
                f"reads of {read_ms} ms: the plan takes {bare:.1f} s; exec adds {added:.2f} s ({added / bare:.1%}), "
                f"and `show -json` alone takes {show:.2f} s; "
                f"with a second plan it adds {gated:.1f} s ({gated / bare:.0%})"
            )


if __name__ == "__main__":
    main()
