"""Ties each step that the test takes to the changelog's words."""

from builds import ROOT
from system import expect


def require_step(words: str) -> None:
    """Fails unless the changelog's upgrade steps have these words."""
    text = (ROOT / "CHANGELOG.md").read_text()
    steps = text.partition("### Upgrading from 0.1.0")[2].partition("\n### ")[0]
    expect(words in " ".join(steps.split()), f"The changelog's upgrade steps lack {words!r}.")
