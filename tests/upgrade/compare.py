"""Finds what an earlier JSON value has and a later one lacks. A later one may have more fields."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

MISSING = "(missing)"


@dataclass(frozen=True)
class Difference:
    path: str
    before: Any
    after: Any

    def __str__(self) -> str:
        return f"{self.path}: {self.before!r:.300} became {self.after!r:.300}"


def changed_values(before: Any, after: Any, path: str = "") -> Iterator[Difference]:
    """Each value that is gone or different. Lists must keep their length and order."""
    if isinstance(before, dict) and isinstance(after, dict):
        for key, value in before.items():
            yield from changed_values(value, after.get(key, MISSING), f"{path}.{key}")
    elif isinstance(before, list) and isinstance(after, list) and len(before) == len(after):
        for index, value in enumerate(before):
            yield from changed_values(value, after[index], f"{path}.{index}")
    elif before != after:
        yield Difference(path, before, after)


def changed_fields(before: Any, after: Any, path: str = "") -> Iterator[Difference]:
    """Each field that is gone or has another type. Null fits any type."""
    if isinstance(before, dict) and isinstance(after, dict):
        for key, value in before.items():
            if key in after:
                yield from changed_fields(value, after[key], f"{path}.{key}")
            else:
                yield Difference(f"{path}.{key}", value, MISSING)
    elif isinstance(before, list) and isinstance(after, list):
        if before and not after:
            yield Difference(path, before, after)
            return
        # The order may differ between two boards, so the item that fits best counts.
        for index, value in enumerate(before):
            candidates = (list(changed_fields(value, item, f"{path}.{index}")) for item in after)
            yield from min(candidates, key=len)
    elif isinstance(before, str) and isinstance(after, list) and path.endswith(".type"):
        # A JSON schema, as of an MCP tool, may allow more types.
        if before not in after:
            yield Difference(path, before, after)
    elif before is not None and after is not None and json_type(before) != json_type(after):
        yield Difference(path, before, after)


def json_type(value: object) -> type:
    return float if type(value) is int else type(value)
