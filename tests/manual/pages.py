"""The manual's pages, parsed as GitHub does."""

import re
from collections import Counter
from functools import cache
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote, urlsplit

from markdown_it import MarkdownIt

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


class Block(NamedTuple):
    language: str
    text: str
    may_run: bool
    # The `text` block that follows it at once.
    output: str | None


@cache
def _tokens(page):
    return MarkdownIt("commonmark").enable("table").parse(page.read_text("utf-8"))


def _inline(page, *kinds):
    return [child for token in _tokens(page) for child in token.children or () if child.type in kinds]


def blocks(page, *languages):
    tokens = _tokens(page)
    return [
        Block(
            token.info,
            token.content,
            not (before and before.content.startswith("<!-- not run")),
            after.content if after and after.info == "text" else None,
        )
        for before, token, after in zip([None, *tokens], tokens, [*tokens[1:], None], strict=False)
        if token.type == "fence" and token.info in languages
    ]


def code_spans(page):
    return [span.content for span in _inline(page, "code_inline")]


def links(page):
    """Each link into the repo, as a file and an anchor."""
    urls = (urlsplit(link.attrs.get("href") or link.attrs["src"]) for link in _inline(page, "link_open", "image"))
    return [
        ((page.parent / unquote(url.path)).resolve() if url.path else page, url.fragment)
        for url in urls
        if not url.scheme
    ]


def anchors(page):
    tokens, seen = _tokens(page), Counter()
    for opening, heading in pairwise(tokens):
        if opening.type == "heading_open":
            text = "".join(child.content for child in heading.children)
            slug = re.sub(r"[^\w -]", "", text.lower()).replace(" ", "-")
            yield f"{slug}-{seen[slug]}" if seen[slug] else slug
            seen[slug] += 1


def broken_links(page):
    return [
        f"{file.name}#{anchor}".rstrip("#")
        for file, anchor in links(page)
        if not file.exists() or (anchor and file.suffix == ".md" and anchor not in anchors(file))
    ]
