"""Settings: procmem.toml, or [tool.procmem] in pyproject.toml."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from types import MappingProxyType
from typing import Any, NamedTuple

from procmem import schema
from procmem.errors import ProcmemError
from procmem.store.files import read_if_there


class Settings(NamedTuple):
    """See settings.schema.json. There is no setting for a model: a clone must not choose where runs are sent."""

    graph: str = ""
    actions: Mapping[str, str] = MappingProxyType({})
    private_words: Sequence[str] = ()
    guide_budget: int = 150
    guide_timeout: float = 10
    guide_control: float = 0
    refine_max_edges: int = 300
    refine_corrections: bool = True
    refine_budget: int = 6000
    refine_timeout: float = 300
    gate_trials: int = 40
    gate_timeout: float = 600
    spend_dollars: float | None = None
    spend_tokens: int | None = None
    agent_test_command: str = ""
    recall_commit: bool = False
    hooks_in_place: bool = False


def settings_file(root: Path) -> tuple[bytes, str] | None:
    for name in ("procmem.toml", "pyproject.toml"):
        data = read_if_there(root / name)
        if data is not None and (name == "procmem.toml" or b"procmem" in data):
            return data, name
    return None


def read_settings(root: Path) -> Settings:
    return parse_settings(*found) if (found := settings_file(root)) else Settings()


def parse_settings(data: bytes, file: str) -> Settings:
    import tomllib

    try:
        table = tomllib.loads(data.decode("utf-8-sig"))
    except (ValueError, RecursionError) as error:
        raise ProcmemError(f"{file} is not TOML in UTF-8 ({error}). Correct it.") from None
    if file.endswith("pyproject.toml") or "tool" in table:
        table = table.get("tool", {}).get("procmem", {})
    if table:
        schema.require("settings", table, file)
    fields: dict[str, Any] = {name: value for name, value in table.items() if name in Settings._fields}
    for section in ("guide", "refine", "gate", "spend", "agent", "hooks", "recall"):
        fields |= {f"{section}_{name}": value for name, value in table.get(section, {}).items()}
    return Settings(**fields)
