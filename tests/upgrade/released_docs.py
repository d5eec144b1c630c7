"""Reads the examples and commands out of the release's README and docs."""

import functools
import re
from dataclasses import dataclass
from pathlib import PurePath

from builds import RELEASE, git, released_file

FENCE = re.compile(r"^```(\w+)\n(.*?)^```$", re.DOTALL | re.MULTILINE)
CODE = re.compile(r"`([^`]+)`")


@dataclass(frozen=True)
class Block:
    """A fenced example. The second of `flows.md`, which is JSON, is named `flows-2.json`."""

    name: str
    text: str

    def commands(self) -> list[str]:
        """Its lines, with continued ones joined and without their comments."""
        lines = re.sub(r"\\\n\s*", "", self.text).splitlines()
        return [re.sub(r"\s+# .*", "", line) for line in lines]


@functools.cache
def pages() -> dict[str, str]:
    """Each page's text, by its file's name without the ending."""
    paths = git("ls-tree", "--name-only", RELEASE, "README.md", "docs/").splitlines()
    return {PurePath(path).stem: released_file(path) for path in paths if path.endswith(".md")}


def blocks() -> list[Block]:
    found = []
    for page, text in pages().items():
        for number, (language, body) in enumerate(FENCE.findall(text), 1):
            found.append(Block(f"{page}-{number}.{language}", body))
    return found


def example(name: str) -> str:
    return next(block.text for block in blocks() if block.name == name)


def inline_commands() -> list[str]:
    """Each `relay` command that a sentence or a table has, the reference's among them."""
    prose = "\n".join(FENCE.sub("", text) for text in pages().values())
    spans = {" ".join(span.split()) for span in CODE.findall(prose)}
    return sorted(span for span in spans if span.startswith("relay "))


def names_in_table(page: str, after: str, column: int = 0) -> list[str]:
    """The words in code in one column of the first table that follows the text `after`."""
    rest = pages()[page].split(after, 1)[1]
    rows = rest.partition("---|\n")[2].partition("\n\n")[0].splitlines()
    return [name for row in rows for name in CODE.findall(row.split("|")[column + 1])]
