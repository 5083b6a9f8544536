"""Files that never go to a model unless the user names or approves each one."""

import os
import re
from functools import cache
from pathlib import Path

from tether_tui.config.paths import Paths

# Where common programs keep credentials. `.git` is here because its config can hold a token,
# and its hooks run as the user.
_NAMES = (
    r"\.git|\.ssh|\.gnupg|\.aws|\.azure|\.kube|\.oci|\.password-store|\.?secrets?\.(json|ya?ml|toml|ini)",
    r"\.env(rc)?([._-][^/]*)?|[^/]*\.env(\.local)?|\.Renviron|\.dev\.vars|\.secrets?",
    r"[._]netrc|\.authinfo|\.git-credentials|\.npmrc|\.yarnrc\.yml|\.pypirc|\.dockercfg|\.htpasswd",
    r"\.pgpass|pgpass\.conf|\.my(login)?\.cnf|\.s3cfg|\.boto|\.vault-token|\.vault_pass(\.txt)?|\.terraformrc",
    r"\.?credentials(\.(json|toml|ya?ml|xml|db|tfrc\.json))?(?!/)",  # a folder of this name is usually code
    r"kubeconfig|rclone\.conf|wp-config\.php|local\.settings\.json|\.msmtprc",
    r"client_secret[^/]*\.json|service[_-]?account([_-]?key)?\.json|application_default_credentials\.json",
    r"id_(rsa|dsa|ecdsa|ed25519)(?![^/]*\.pub(/|$))[^/]*|ssh_host_\w+_key",
    r"[^/]*\.(pem|key|p8|p12|pfx|ppk|jks|keystore|keytab|kdbx|keychain(-db)?|ovpn|tfvars|tfstate(\.backup)?)",
    r"\.(bash|zsh|sh|python|psql|mysql|sqlite|node_repl)_history",
    r"\.docker/config\.json|\.config/(gh|hub|gcloud|op|sops)|\.m2/settings\.xml|\.gradle/gradle\.properties",
    r"huggingface/(token|stored_tokens)|\.(codex|composer)/auth\.json",
)
_BACKUP = r"(~|\.bak|\.old|\.orig)?"


@cache
def _pattern() -> re.Pattern[str]:
    """Compiling it would slow start-up."""
    return re.compile(rf"(?:^|/)(?:{'|'.join(_NAMES)}){_BACKUP}(?:/|$)", re.IGNORECASE)


def is_sensitive(name: str) -> bool:
    """Whether a path, written with forward slashes, is or lies in a usual place for credentials."""
    return _pattern().search(name) is not None


class SensitiveFiles:
    """The sensitive files under one folder, Tether's own among them."""

    def __init__(self, root: Path, paths: Paths) -> None:
        self._root = root.resolve()
        self._own = tuple(str(path.resolve()).casefold() for path in paths.own)

    def __contains__(self, name: str) -> bool:
        """`name` is absolute, or relative to the folder. The folder's own name counts: it may be `.ssh`."""
        path = os.path.normpath(os.path.join(self._root, name))  # noqa: PTH118  # Strings are quicker.
        return path.casefold().startswith(self._own) or is_sensitive(f"{self._root.name}/{name}")
