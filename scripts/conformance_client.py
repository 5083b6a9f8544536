"""Plays a person at `tether` for one conformance scenario. It speaks no MCP or OAuth itself.

It writes mcp.json, signs in if Tether says to, and has a scripted model call the scenario's tool in the line
chat. It follows each link that Tether prints, as a browser would, and takes each form's defaults.
"""

import json
import os
import re
import subprocess
import sys
import tempfile
import urllib.request
from contextlib import suppress
from pathlib import Path
from typing import Any

TETHER = Path(sys.executable).with_name("tether")
_CALLS = {
    "tools_call": ("add_numbers", {"a": 2, "b": 3}),
    "elicitation-sep1034-client-defaults": ("test_client_elicitation_defaults", {}),
    "sse-retry": ("test_reconnection", {}),
}
_LINK = re.compile(r"^http://\S+client_id=\S+$")


def main(url: str, home: Path) -> int:
    scenario = os.environ["MCP_CONFORMANCE_SCENARIO"]
    given = json.loads(os.environ.get("MCP_CONFORMANCE_CONTEXT", "{}"))
    oauth = {"clientId": given.get("client_id"), "clientSecret": given.get("client_secret")}
    if "client-credentials" in scenario:
        oauth["grant"] = "client_credentials"
    if "cimd" in scenario:
        oauth["clientMetadataUrl"] = "https://conformance-test.local/client-metadata.json"
    (home / "mcp.json").write_text(json.dumps({"mcpServers": {"s": {"url": url, "oauth": oauth}}}))

    if scenario.startswith("auth/") and (status := tether(home, "mcp", "login", "s")):
        return status
    if scenario == "initialize":
        return tether(home, "mcp", "list")
    tool, arguments = _CALLS.get(scenario, ("test-tool", {}))
    script: list[dict[str, Any]] = [{"kind": "tool_call", "name": f"s_{tool}", "arguments": arguments}]
    (replies := home / "replies.json").write_text(json.dumps([*script, {"kind": "text", "text": "Done."}]))
    return tether(home, "--plain", "--replies", str(replies), "--allow", "s_*", "Call the tool.")


def tether(home: Path, *arguments: str) -> int:
    environ = {name: value for name, value in os.environ.items() if "DISPLAY" not in name} | {
        "BROWSER": "true"
    }
    with subprocess.Popen(
        [TETHER, "--home", home, *arguments], cwd=home, env=environ,
        stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True,
    ) as process:  # fmt: skip
        assert process.stdin and process.stdout
        for line in process.stdout:
            print(line, end="")
            if _LINK.match(line):
                with suppress(OSError):  # Tether says what went wrong.
                    urllib.request.build_opener(urllib.request.ProxyHandler({})).open(line.strip()).close()
            if line.startswith("s asks:"):
                process.stdin.write("yes\n" + "\n" * 10)
                process.stdin.flush()
            if "Done." in line:
                process.stdin.close()
    return process.returncode


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        sys.exit(main(sys.argv[-1], Path(folder)))
