"""Checks that the tour leaves out no command or example of the released docs."""

import itertools
import re

import released_docs
import tour
from system import expect_none

CALL = re.compile(r"(?<![\w/])relay ([^\n|;&]*)")
PACKAGES = "It builds packages or installs them on the system, or needs Docker or a cluster"
OWN_TESTS = "It builds or tests Relay's own source, and does not use a board"
# The examples and commands that the tour does not run, each with the reason.
NOT_RUN = {
    "cargo install --path .": OWN_TESTS,
    "scripts/test": OWN_TESTS,
    "architecture-1.sh": OWN_TESTS,
    "speed-1.sh": OWN_TESTS,
    **{f"packaging-{number}.sh": PACKAGES for number in range(1, 8)},
    "team-2.nginx": "It is nginx's configuration, and needs a certificate for a public name",
}
# What the stand-in agent and the parts `team` and `pulls` run.
RUN_ELSEWHERE = [
    "checked-attempts-3.sh",
    "harnesses-1.json",
    "security-2.json",
    "relay pull-request open",
    "relay pull-request watch --max-rounds 5",
]


def check() -> None:
    lines = [line.command for line in tour.read_lines()]
    text = "\n".join([*lines, tour.HELPERS.read_text(), *RUN_ELSEWHERE])
    missed = []
    for block in released_docs.blocks():
        if block.name in text:
            continue
        if block.name.endswith(".sh") and block.name not in NOT_RUN:
            missed += [command for command in block.commands() if command not in lines]
        else:
            missed.append(block.name)
    calls = [call.replace("'", " ").split() for call in CALL.findall(text)]
    missed += [each for each in released_docs.inline_commands() if not is_called(each, calls)]
    expect_none(sorted(set(missed) - set(NOT_RUN)), "The tour leaves out these, with no reason:")
    expect_none(sorted(set(NOT_RUN) - set(missed)), "These are listed as not run, in error:")


def is_called(command: str, calls: list[list[str]]) -> bool:
    """Whether the tour has the command's verb, and has it with each of the command's options."""
    words = command.split()[1:]
    verb = list(itertools.takewhile(lambda word: re.fullmatch("[a-z][a-z_-]*", word), words))
    options = re.findall(r"(?<![\w-])--?[a-z][a-z-]*", command)
    matching = [call for call in calls if call[: len(verb)] == verb]
    used = {word for call in matching for word in call}
    return bool(matching) and used.issuperset(options)
