"""Take secrets, and procmem's own advice, out of whatever is recorded or sent.

The patterns are our own because this runs at every step of an agent, where no third-party
package may be imported. Each is bounded, so the time taken is linear in the text.
"""

import math
import re
import unicodedata
from collections.abc import Mapping
from typing import Any

from procmem.jsontext import MAX_DEPTH, compact, content_hash
from procmem.runs.record import Run, Step, is_run_id

REDACTED = "[redacted]"
ADVICE_OPENS, ADVICE_CLOSES = "<procmem>", "</procmem>"
# Longer texts are logs and dumps, of which the start and the end say what happened.
MAX_TEXT = 100_000

_NAME = (
    r"(?:api[_-]?key|(?:access|secret|private|auth|signing)[_-]?key|secret|token|passw(?:or)?d|passphrase|_pass|_pwd"
    r"|credentials?|authorization|cookie)"
)
_SECRET_KEY = re.compile(rf"(?:{_NAME}|\bpwd|\bauth)$", re.IGNORECASE)
_SHAPED = re.compile(
    r"-----BEGIN [A-Z ]{0,20}PRIVATE KEY[A-Z ]{0,10}-----(?:[\w+/=\s\\:,]|-(?!----))*+(?:-----END [A-Z ]{0,40}-----)?"
    r"|(?<![A-Za-z0-9])(?:"
    r"(?:sk|rk|pk)[-_](?=[\w-]{0,60}[0-9A-Z])[\w-]{16,}|(?:gh[pousr]|github_pat|hf|npm|gsk|whsec)_[A-Za-z0-9]\w{19,}(?<![a-z]{12})"
    r"|gh[pousr]_\w{20,}|(?:glpat|pypi|xai|xox[abeprs]|xapp)-(?=[\w-]{0,60}[0-9A-Z])[\w-]{16,}"
    r"|(?:AKIA|ASIA)[0-9A-Z]{16}|AIza[\w-]{30,}"
    r"|eyJ[\w-]{8,2000}+\.[\w-]{8,}+\.[\w-]*|hooks\.slack\.com/services/[\w/]+)"
)
# In each of these, the last group that matched is the secret.
_LABELLED = (
    re.compile(
        rf"""{_NAME}(?:\\?["'])?[ \t]{{0,3}}[:=][ \t]{{0,3}}(?:(?:bearer|basic|token) )?"""
        r"""(?:\\?"([^"\\\n]{4,500})|'([^'\n]{4,500})|((?!bearer )[^\s"'\\,;&<>(){}\[\]]{6,}+)(?![(\[]))""",
        re.IGNORECASE,
    ),
    re.compile(
        rf"""(?:{_NAME} is|--{_NAME}|bearer) ["']?((?=[^\s]{{0,40}}\d)[^\s"'\\]{{5,}}[^\s"'\\.,])""",
        re.IGNORECASE,
    ),
    re.compile(r"\bcurl\b[^\n]{0,200}? (?:-u|--user) ?['\"]?[^\s:]{1,100}:([^\s'\"]{1,200})"),
    re.compile(r"\bmysql\w*\b[^\n]{0,200}? -p['\"]?([^\s'\"]{1,200})"),
    re.compile(r"://[^\s/:@]{0,100}:([^\s/@]{1,200})@"),
)
_HINTS = (
    "key",
    "secret",
    "token",
    "pass",
    "_pwd",
    "curl",
    "mysql",
    "credential",
    "authorization",
    "cookie",
    "bearer",
    "://",
)
_COLOUR = re.compile(r"\x1b\[[0-9;]{0,20}m")
_LONG_WORD = re.compile(r"(?<![A-Za-z0-9+])[A-Za-z0-9+]{20,}+={0,2}")
_ADVICE = re.compile(rf"\s{{0,4}}{ADVICE_OPENS}(?:(?!{ADVICE_OPENS}).)*?{ADVICE_CLOSES}", re.DOTALL)


def _looks_random(word: str) -> bool:
    """Digits and both cases, changing more often than in any identifier."""
    kinds = ["9" if c.isdigit() else "A" if c.isupper() else "a" for c in word[:64]]
    changes = sum(kinds[i] != kinds[i - 1] and kinds[i - 1 : i + 1] != ["A", "a"] for i in range(1, len(kinds)))
    return len(set(kinds)) == 3 and changes >= 0.3 * len(kinds)


def _is_placeholder(value: str) -> bool:
    """What code and prose put where a secret would stand."""
    if re.fullmatch(rf"(?:[a-z_]{{1,30}}\.){{0,3}}{_NAME}", value, re.IGNORECASE):
        return True  # `password=password` and `api_key = settings.API_KEY` name a variable.
    return value.startswith((REDACTED, "$", "<", "{", "os.environ", "self.")) or value.lower() in (
        "none", "null", "true", "false", "required", "missing", "invalid", "expired", "string",
    )  # fmt: skip


def _find(text: str) -> set[str]:
    found = set(_SHAPED.findall(text))
    found.update(word for word in _LONG_WORD.findall(text) if _looks_random(word))
    lowered = text.lower()
    if any(hint in lowered for hint in _HINTS):
        values = (match[match.lastindex or 0] for pattern in _LABELLED for match in pattern.finditer(text))
        found.update(value for value in values if not _is_placeholder(value))
    return found


def without_advice(text: str) -> str:
    """Memory must not learn from its own words when they come back in a transcript."""
    if "procmem" not in text:
        return text
    # A harness may escape the brackets.
    text = re.sub(r"&lt;(/?procmem)&gt;", r"<\1>", text)
    return _ADVICE.sub("", text).strip() if ADVICE_OPENS in text else text


def holds_secret(text: str) -> bool:
    return bool(_find(text))


def redact(text: str) -> str:
    """Only the secrets are touched: this is for text on its way out, which may hold advice on purpose."""
    return Redactor().without_secrets(text.encode("utf-8", "replace").decode()) if text else ""


class Redactor:
    """Cleans the parts of one run. A secret recognised in one part is removed from the later ones too."""

    # Bounds the work on a text that is all keys. The secrets found in a text are removed from it regardless.
    _MAX_REMEMBERED = 200

    def __init__(self) -> None:
        self.secrets: set[str] = set()

    def _remember(self, secret: str) -> None:
        # A short or plain word, such as the password "admin", also stands where it is no secret.
        distinctive = len(secret) >= 12 or (len(secret) >= 6 and not secret.isalpha())
        if distinctive and len(self.secrets) < self._MAX_REMEMBERED:
            self.secrets.add(secret)

    def text(self, value: object) -> str:
        if value is None:
            return ""
        if not isinstance(value, str):
            plain = self.value(value)
            value = plain if isinstance(plain, str) else compact(plain)
        text = value.encode("utf-8", "replace").decode().replace("\r\n", "\n").replace("\xa0", " ")
        text = unicodedata.normalize("NFC", _COLOUR.sub("", text))
        if len(text) > MAX_TEXT:
            # Whole words only, so that no half of a secret is left unrecognised at the cut.
            head, tail = text[: MAX_TEXT // 2 - 2], text[2 - MAX_TEXT // 2 :]
            text = f"{head.rpartition(' ')[0]}\n…\n{tail.partition(' ')[2]}"
        return self.without_secrets(without_advice(text))

    def without_secrets(self, text: str) -> str:
        found = _find(text)
        for secret in sorted(found):
            self._remember(secret)
        for secret in sorted(found | self.secrets, key=lambda secret: (-len(secret), secret)):
            text = text.replace(secret, REDACTED)
        return text

    def value(self, value: object, depth: int = 0) -> Any:
        """Any Python value as clean JSON."""
        if value is None or isinstance(value, int) or (isinstance(value, float) and math.isfinite(value)):
            return value
        if depth > MAX_DEPTH:
            return "…"
        if isinstance(value, Mapping):
            return {self.text(str(key)): self._under(str(key), item, depth + 1) for key, item in value.items()}
        if isinstance(value, list | tuple):
            return [self.value(item, depth + 1) for item in value]
        return self.text(value.decode(errors="replace") if isinstance(value, bytes) else str(value))

    def _under(self, key: str, value: object, depth: int) -> Any:
        if _SECRET_KEY.search(key[-40:]) and value and not isinstance(value, Mapping | bool):
            if isinstance(value, str) and not _is_placeholder(value):
                self._remember(value.split()[-1] if value.strip() else "")
            return REDACTED
        return self.value(value, depth)

    def step(self, step: Step) -> Step:
        return step._replace(
            args=self.value(step.args),
            action=self.text(step.action),
            observation=self.text(step.observation),
            heard=self.text(step.heard),
        )

    def run(self, run: Run) -> Run:
        texts: dict[str, Any] = {name: self.text(getattr(run, name)) for name in ("task", "agent", "heard")}
        # An id that looks like a secret must still tell its run or task from the others.
        texts |= {name: content_hash(id_) for name in ("name", "task_id") if holds_secret(id_ := getattr(run, name))}
        steps = tuple(self.step(step) for step in run.steps)
        return run._replace(config=self.value(run.config), cost=self.value(run.cost), steps=steps, **texts)


def redact_run(run: Run) -> Run:
    redactor = Redactor()
    clean = redactor.run(run)
    # A secret that only a late step gives away may stand bare in an early one.
    return redactor.run(clean) if redactor.secrets else clean


def scrubbed(value: Any, secrets: set[str]) -> Any:
    if isinstance(value, dict):
        return {key: scrubbed(item, secrets) for key, item in value.items()}
    if isinstance(value, list):
        return [scrubbed(item, secrets) for item in value]
    for secret in secrets if isinstance(value, str) and not is_run_id(value) else ():
        value = value.replace(secret, REDACTED)
    return value
