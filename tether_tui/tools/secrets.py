"""Keeps secrets out of a command's environment, and out of what any tool gives back."""

import re
from collections.abc import Callable, Collection, Mapping
from functools import cache, cached_property
from itertools import takewhile
from urllib.parse import unquote

lazy import regex  # unlike `re`, it lets other threads run while it goes through a large file

from tether_tui.core import jsontext, limits

# A secret that a cut splits would go unrecognised, so redacting looks this far past each cut.
LONGEST_SECRET = 8000
_REDACTED = "[redacted]"
_REDACTED_KEY = "[key]"  # what the keyring leaves
_JSON_STRING = re.compile(r'"(?:[^"\\]++|\\.)*+"')

_SECRET_NAME = re.compile(
    r"API_?KEY|SECRET|PA?SS?W(OR)?D|PASS(PHRASE|CODE)|MNEMONIC|CREDENTIAL|WEBHOOK|CONNECTION_?STRING|^(BW|OP)_SESSION"
    r"|(TOKEN|.PWD|PW|(?<!HOT)(?<!MON)KEYS?|(?<!ASK)(?<!BY)(?<!COM)PASS)(?![A-Z])"
    r"|(?<![A-Z])(PAT|SAS|AUTH|AUTHORIZATION|BEARER|JWT|CREDS|COOKIES?|DSN|SALT)(?![A-Z])",
    re.IGNORECASE,
)
# These only look secret, and ssh and Git fail without them.
_ORDINARY_NAME = re.compile(r"OLDPWD|SSH_AUTH_SOCK|GIT_CONFIG_KEY_\d+")
_ORDINARY_VALUE = re.compile(r".{0,7}|[a-z]{1,15}|(~|/[a-zU][a-z]+)/[\w./-]*")  # short, a word or a path
_PASSWORD_IN_VALUE = re.compile(
    r"://[^\s/@:]*:([^\s/]+)@|^[\w.-]+:([^\s/]+)@(?:tcp|unix)\("
    r"|(?<![a-z])(?:password|passwd|pwd|token|secret|api[_-]?key|accountkey|sig)[\"']?\s?[=:]\s?[\"']?([^\s;&\"']+)"
    r"|\bauthorization[=:]\s?(?:bearer|basic)(?: |%20)(\S+)",
    re.IGNORECASE,
)

# How issuers start their tokens, as the rules of the gitleaks scanner record it.
_DISTINCT_PREFIXES = (
    "sk-ant- sk-proj- sk-svcacct- sk-admin- sk-or-v1- sk_live_ sk_test_ rk_live_ github_pat_ glpat- gldt- "
    "glrt- glptt- glcbt- gloas- xoxb- xoxp- xoxa- xoxr- xoxs- xoxe- xapp- AIza ya29. pypi-AgE ops_eyJ "
    "AGE-SECRET-KEY-1 dop_v1_ doo_v1_ dor_v1_ dp.pt. hvs. hvb. PMAK- HRKU- sq0atp- sq0csp- sntrys_ sntryu_ "
    "xkeysib- pscale_tkn_ pscale_pw_ glsa_ hooks.slack.com/services/"
)
# Ordinary names start like these too, so they count only before a long run of letters and digits.
_COMMON_PREFIXES = (
    "sk- ghp_ gho_ ghu_ ghs_ ghr_ hf_ npm_ gsk_ xai- pplx- pul- lin_api_ ntn_ rubygems_ shpat_ shpca_ "
    "shppa_ shpss_ whsec_ dapi"
)
_OTHER_SHAPES = (
    r"(?:AKIA|ASIA|ABIA|ACCA)[A-Z0-9]{16}\b",
    r"SG\.[\w-]{22}\.[\w-]{43}",
    r"(?<![_-])eyJ[\w-]{14,4000}+\.eyJ[\w-]{14,4000}+\.[\w-]{10,}",  # a JSON Web Token
    r"aws_secret_access_key[\"' ]{0,2}[=:][\"' ]{0,2}\K[\w/+]{40}",
)
# A template such as `${PASSWORD}`, or the word "password", is only documentation.
_URL_PASSWORD = r"://[^\s/@:]{0,200}+:\K(?![$<{%*]|pass(?:word)?@)[^\s/?\"']{1,200}(?=@[\w\[])"
# All that follows the header, since `head` may have cut off the footer. A header alone is only a mention.
_PRIVATE_KEY = (
    r"PRIVATE KEY(?: BLOCK)?-----(?<=-----BEGIN[ A-Z]{1,40}-----)\K(?=(?s:.){0,200}?[A-Za-z0-9+/]{40})"
    r"(?:[\w\s+/=:,\"'\\]|-(?!----)){40,8000}+"
)


@cache
def _shapes() -> regex.Pattern[str]:
    tokens = (r"\L<distinct>[\w+/=-]{20,}", r"\L<common>[A-Za-z0-9]{30,}", *_OTHER_SHAPES)
    pattern = rf"(?<![A-Za-z0-9])(?:{'|'.join(tokens)})|{_URL_PASSWORD}|{_PRIVATE_KEY}"
    return regex.compile(
        pattern, regex.ASCII, distinct=_DISTINCT_PREFIXES.split(), common=_COMMON_PREFIXES.split()
    )


class Secrets:
    def __init__(
        self,
        environ: Mapping[str, str],
        key_variables: Collection[str] = (),
        passed_variables: Collection[str] = (),
        redact_keys: Callable[[str], str] = str,
    ) -> None:
        """`redact_keys` knows the providers' keys, which can change while Tether runs."""
        self.environ = environ
        self._key_variables = key_variables
        self._passed_variables = passed_variables
        self._redact_keys = redact_keys

    def command_environ(self) -> dict[str, str]:
        """The environment without the variables that are secret by their name or by their value."""
        return {
            name: value
            for name, value in self.environ.items()
            if name in self._passed_variables
            or not (self.is_secret(name) or _PASSWORD_IN_VALUE.search(value) or _shapes().search(value))
        }

    def redact(self, text: str) -> str:
        """Every line keeps its number."""
        text = self._redact_keys(text)
        for secret, placeholder in self._replacements:
            text = text.replace(secret, placeholder)
        return _shapes().sub(lambda match: _placeholder(match[0]), text, concurrent=True)

    def redact_json(self, text: str) -> str:
        """Redacts each string by itself, so that the whole is still JSON."""
        if "\\" not in text and self.redact(text) == text:
            return text
        return _JSON_STRING.sub(lambda match: jsontext.dump(self.redact(jsontext.parse(match[0]))), text)

    def redact_start(self, text: str, kept: int) -> str:
        """The first `kept` characters, without any part of a secret that goes on past them."""
        return _common_start(self.redact(text[:kept]), self.redact(text[: kept + LONGEST_SECRET]))

    def redact_end(self, text: str, kept: int) -> str:
        """The last `kept` characters, without any part of a secret that starts before them."""
        ends = (self.redact(text[-length:]) for length in (kept, kept + LONGEST_SECRET))
        return _common_start(*(end[::-1] for end in ends))[::-1]

    def fit_for_model(self, text: str) -> str:
        """Redacted, and within the limit. The start and the end are kept, since the news is usually there."""
        half = limits.TOOL_OUTPUT_CHARACTERS // 2
        if (left_out := len(text) - 2 * half) <= 2000:  # room for a tool's own notes
            return self.redact(text)
        start, end = self.redact_start(text, half), self.redact_end(text, half)
        return f"{start}\n[… {left_out:,} characters left out …]\n{end}"

    def would_overwrite(self, before: str, after: str) -> bool:
        """Whether a file's new text has a placeholder, as the model saw it, in place of a secret."""
        gained = [mark for mark in (_REDACTED, _REDACTED_KEY) if after.count(mark) > before.count(mark)]
        return any(self._count(after, mark) < self._count(before, mark) for mark in gained)

    def _count(self, text: str, placeholder: str) -> int:
        """How many secrets in the text are replaced by this placeholder."""
        return self.redact(text).count(placeholder) - text.count(placeholder)

    def is_secret(self, name: str) -> bool:
        return name in self._key_variables or bool(
            _SECRET_NAME.search(name) and not _ORDINARY_NAME.fullmatch(name)
        )

    @cached_property
    def _replacements(self) -> list[tuple[str, str]]:
        """The longest first, since one secret may be a part of another."""
        variables = {name: value.strip() for name, value in self.environ.items() if self.is_secret(name)}
        values = set(variables.values())
        for value in self.environ.values():
            for password in map("".join, _PASSWORD_IN_VALUE.findall(value)):
                values |= {password, unquote(password)}
        # Striking an ordinary value everywhere would garble files, so it is struck only after its name.
        pairs = [(value, _placeholder(value)) for value in values if not _ORDINARY_VALUE.fullmatch(value)]
        pairs += (
            (f"{name}={value}", f"{name}={_placeholder(value)}") for name, value in variables.items() if value
        )
        return sorted(pairs, key=lambda pair: len(pair[0]), reverse=True)


def _common_start(one: str, other: str) -> str:
    if other.startswith(one):
        return one
    return "".join(a for a, _ in takewhile(lambda pair: pair[0] == pair[1], zip(one, other, strict=False)))


def _placeholder(secret: str) -> str:
    return _REDACTED + "\n" * secret.count("\n")
