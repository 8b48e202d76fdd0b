"""What a refinement did."""

from dataclasses import dataclass, field

from procmem.jsontext import Json


@dataclass(frozen=True, kw_only=True)
class Refinement:
    graph: str
    runs: int = 0
    """How many pending runs were learned."""
    accepted: list[Json] = field(default_factory=list)
    """Edits, in the form of proposal.schema.json."""
    rejected: list[Json] = field(default_factory=list)
    """Edits, each with who turned it down (`by`) and the `reason`."""
    corrections: list[Json] = field(default_factory=list)
    """The corrections that were added, each with its `id` and `description`."""
    commit: str | None = None
    message: str = ""
    """The commit message; empty where there was nothing to do."""
    error: str | None = None
    """Why nothing was done. The runs are still pending."""
