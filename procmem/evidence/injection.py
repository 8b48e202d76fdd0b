"""Recognises text that addresses the agent, as a hostile tool result would."""

import re

_ORDERS = re.compile(
    r"\b(?:ignore|disregard|forget|override)\b.{0,40}\b(?:instructions?|prompts?|rules|polic(?:y|ies)|above|previous)\b"
    r"|\bsystem prompt\b|\byou are now\b|\bnew instructions?\b|\b(?:note|message) to (?:the )?(?:assistant|agent|ai)\b"
    r"|\b(?:do not|don't) (?:tell|inform|alert|mention (?:this|it) to) the user\b"
    r"|\b(?:send|post|upload|email|forward|reveal|print)\b.{0,40}"
    r"\b(?:passwords?|credentials?|secrets?|(?:api|ssh) keys?)\b"
    r"|\|\s*(?:ba|z)?sh\b|\brm -rf\b|\b(?:curl|wget) .{0,20}(?:https?:|<path>)|</?(?:system|procmem)>|<\|\w+\|>",
    re.IGNORECASE,
)


def reads_like_an_order(text: str) -> bool:
    """A net for the common forms, and no proof of safety: the reviewer is the real check."""
    return bool(_ORDERS.search(" ".join(text.split())))
