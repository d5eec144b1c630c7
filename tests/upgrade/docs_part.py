"""Runs the released docs' commands with the release, and again after an upgrade, and compares."""

import re
from pathlib import Path
from typing import Any

import completeness
import openapi
from builds import Binaries
from changelog import require_step
from compare import changed_fields
from system import expect_none
from team import Team
from tour import Line, Tour

PORT = 7905
# The changes that a program can notice, as patterns, each with the words of its upgrade step.
ANNOUNCED = {
    r"GET /api/(queue|runners): .*run_id may now be \['null'\]": "`run_id` is null",
}


def check(binaries: Binaries, folder: Path) -> None:
    completeness.check()
    # The first tour is the control: a line that fails there is at fault itself.
    old_document, old_outputs = take_the_tour(folder / "released", binaries, binaries.released)
    print("  The tour of the released docs passes with the release.")
    new_document, new_outputs = take_the_tour(folder / "upgraded", binaries, binaries.new)
    print(f"  It passes after the upgrade. {len(old_outputs)} of its lines print JSON.")

    changes = list(openapi.breaking_changes(old_document, new_document))
    for line, output in old_outputs.items():
        # The document's schemas may have other names, so it is compared by its meaning, above.
        if "openapi.json" not in line.command:
            differences = changed_fields(output, new_outputs.get(line, "(no JSON)"))
            changes += [f"`{line.command}`: {difference}" for difference in differences]
    unannounced = [change for change in changes if not is_announced(change)]
    expect_none(unannounced, "These changes have no upgrade step:")
    print("  Their fields and the API's are as they were, or have their upgrade step.")
    for example, reason in completeness.NOT_RUN.items():
        print(f"  Not run: `{example}`. {reason}.")


def take_the_tour(folder: Path, binaries: Binaries, binary: Path) -> tuple[Any, dict[Line, Any]]:
    """Tours a board that the release made, with `binary`. Returns its OpenAPI document too."""
    team = Team(folder, binaries.released, PORT, "simple")
    team.daemon.stop()
    team.server.install(binary)
    team.start_the_daemon()
    team.admin.relay("update")
    outputs = Tour(team, binary).run()
    document = team.api.get("/openapi.json")
    team.daemon.stop()
    return document, outputs


def is_announced(change: str) -> bool:
    for pattern, step in ANNOUNCED.items():
        if re.search(pattern, change):
            require_step(step)
            return True
    return False
