"""Lands cards in other people's projects with a plain `relay up`, beside the same change by hand.

It needs the network, and each project's toolchain on PATH.
"""

import shlex
import subprocess
import sys
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from statistics import median

import sandbox
from bench import Bench, time_ms
from table import Line, amount, relative
from trial import Trial

CHANGES = 5
CHANGES_IN_EVERY_PROJECT = 3


@dataclass(frozen=True)
class Project:
    name: str
    commit: str
    file: str

    def trial(self, bench: Bench) -> Trial:
        return Trial(bench, f"https://github.com/{self.name}", self.commit)

    def add_a_line(self, number: int) -> str:
        forms = {".py": "# {}", ".c": "/* {} */", ".h": "/* {} */"}
        line = forms.get(Path(self.file).suffix, "// {}").format(f"Change {number}.")
        return f"echo {shlex.quote(line)} >> {self.file}"


@dataclass(frozen=True)
class Times:
    tests: str
    by_hand_ms: float
    with_relay_ms: float


def time_the_changes(trial: Trial, project: Project, changes: int) -> Times:
    settings = trial.ask("settings")
    tests = settings["verify_command"]
    trial.run("person", settings["setup_command"] or "true")
    by_hand = []
    with_relay = []
    # The first of each warms the caches, and is not counted.
    for number in range(changes + 1):
        change = f"{project.add_a_line(number)} && ({tests}) && git commit -qam Change"
        by_hand.append(time_ms(partial(trial.run, "person", f"{change} && git push -q")))
        with_relay.append(time_ms(partial(land, trial, change)))
    landed = trial.run("relay", f"git -C ../relay.git show main:{project.file}")
    if f"Change {changes}." not in landed:
        raise RuntimeError("The last change is not on the remote.")
    return Times(tests, median(by_hand[1:]), median(with_relay[1:]))


def land(trial: Trial, change: str) -> None:
    card = trial.create(change)
    trial.wait_for_review(card)
    trial.run("relay", f"relay approve {card}")
    trial.wait_for_landing(card)


def all_projects() -> list[Project]:
    lines = Path(__file__).with_name("projects.txt").read_text().splitlines()
    return [Project(*line.split()) for line in lines if not line.startswith("#")]


def change_and_suite(bench: Bench, name: str) -> list[Line]:
    project = next(project for project in all_projects() if project.name == name)
    trial = project.trial(bench)
    with trial.up():
        times = time_the_changes(trial, project, CHANGES)
        edit_and_test = f"{project.add_a_line(0)} && ({times.tests})"
        suite = sandbox.suite(trial, f"The tests of `{name}`, in the sandbox", edit_and_test)
    work = f"A one-line change to `{name}`, from a new card to the remote"
    return [relative(work, times.with_relay_ms, "ms", ("by hand", times.by_hand_ms), 3), suite]


async def crate(bench: Bench) -> list[Line]:
    return change_and_suite(bench, "sharkdp/hexyl")


async def node(bench: Bench) -> list[Line]:
    return change_and_suite(bench, "unjs/defu")


async def every_project(bench: Bench) -> list[Line]:
    lines = []
    for project in all_projects():
        try:
            trial = project.trial(bench)
            with trial.up():
                times = time_the_changes(trial, project, CHANGES_IN_EVERY_PROJECT)
        except (RuntimeError, subprocess.SubprocessError) as error:
            print(f"{project.name}: {error}", file=sys.stderr)
            lines.append(Line(f"`{project.name}`", "no card landed", met="**no**"))
            continue
        ratio = f"{times.with_relay_ms / times.by_hand_ms:.2f}×"
        by_hand = f"by hand: {amount(times.by_hand_ms, 'ms')}"
        work = f"`{project.name}`, with `{times.tests}`"
        lines.append(Line(work, amount(times.with_relay_ms, "ms"), by_hand, ratio, "lands", "yes"))
        print(f"{work}: {lines[-1].measured}, {by_hand}, {ratio}", file=sys.stderr)
    return lines
