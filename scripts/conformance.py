"""Runs the client scenarios of MCP's official conformance suite through the `tether` command.

Name some scenarios to run only those, and to see the suite's whole report on each.
"""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

SUITE = "@modelcontextprotocol/conformance@0.1.16"
NODE = 22
TOOLS = Path(sys.prefix) / "conformance"
# Each is explained in docs/mcp.md.
EXPECTED_TO_FAIL = {
    "auth/2025-03-26-oauth-metadata-backcompat",
    "auth/client-credentials-jwt",
    "auth/cross-app-access-complete-flow",
}
_INSIDE = "--in-namespace"


def main(arguments: list[str]) -> int:
    os.environ["PATH"] = os.pathsep.join(
        [str(TOOLS / "node/bin"), str(TOOLS / "node_modules/.bin"), os.environ["PATH"]]
    )
    if arguments[:1] == [_INSIDE]:
        subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
        return run(arguments[1:])
    install()
    again = [sys.executable, "-m", "scripts.conformance", _INSIDE, *arguments]
    return subprocess.run(["unshare", "--map-root-user", "--net", *again], check=False).returncode


def install() -> None:
    version = _output("node", "--version") if shutil.which("node") else "v0"
    if int(version[1:].partition(".")[0]) < NODE:
        if not shutil.which("micromamba"):
            sys.exit(f"The suite needs Node {NODE}. Install it, or micromamba, which can fetch it.")
        create = ["micromamba", "create", "--yes", "--quiet", "--channel", "conda-forge"]
        subprocess.run([*create, "--prefix", TOOLS / "node", f"nodejs={NODE}"], check=True)
    manifest = TOOLS / "package.json"
    if not (manifest.exists() and SUITE.rpartition("@")[2] in manifest.read_text()):
        quietly = ["--silent", "--no-audit", "--ignore-scripts"]
        subprocess.run(["npm", "install", *quietly, "--save-exact", "--prefix", TOOLS, SUITE], check=True)


def run(named: list[str]) -> int:
    scenarios = named or re.findall(r"^ +- (\S+)", _output("conformance", "list", "--client"), re.MULTILINE)
    client = f"{sys.executable} -m scripts.conformance_client"
    failed = set()
    for scenario in scenarios:
        command = ["conformance", "client", "--command", client, "--scenario", scenario, "--timeout", "90000"]
        if subprocess.run(command, capture_output=not named, check=False).returncode:
            failed.add(scenario)
        print("fail" if scenario in failed else "pass", scenario, flush=True)
    print(f"{len(scenarios) - len(failed)} of {len(scenarios)} scenarios pass")
    return bool(failed - EXPECTED_TO_FAIL)


def _output(*command: str) -> str:
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
