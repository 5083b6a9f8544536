import shutil
import subprocess
import sys
from pathlib import Path

import pytest

_SET_UP = """
ip link set lo up
for address in 93.184.215.10 10.0.0.7 169.254.10.10; do ip address add $address/32 dev lo; done
mount --bind "$0" /etc/hosts
exec "$@"
"""
_HOSTS = """
127.0.0.1 localhost
93.184.215.10 site.example other.example proxy.example
10.0.0.7 inside.example
"""


def test_the_web_in_a_network_of_its_own(tmp_path):
    """The cases need public and private addresses, and must reach no server but their own."""
    unshare = ["unshare", "--map-root-user", "--net", "--mount"]
    if not (shutil.which("unshare") and shutil.which("ip")) or subprocess.run([*unshare, "true"]).returncode:
        pytest.skip("network namespaces are not available")
    (hosts := tmp_path / "hosts").write_text(_HOSTS)
    cases = [
        sys.executable,
        "-m",
        "pytest",
        "-q",
        "--tb=short",
        "--basetemp",
        tmp_path / "cases",
        Path(__file__).with_name("web_cases.py"),
    ]
    done = subprocess.run([*unshare, "sh", "-ec", _SET_UP, hosts, *cases], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
