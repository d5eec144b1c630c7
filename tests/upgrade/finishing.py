"""Plays the people who take every card of an upgraded board on to its landing."""

from collections import defaultdict

from snapshot import all_refs
from system import Failure, expect, wait_for
from team import Team

# No card needs more: a restore, a retry, a move, an answer, and reviews of its spec and its code.
ACTIONS_MAX = 6


def land_every_card(team: Team) -> dict[str, list[str]]:
    """Returns the verbs that each card needed from a person."""
    actions: dict[str, list[str]] = defaultdict(list)
    open_refs = all_refs(team.api)

    def act_on_one() -> bool:
        for ref in open_refs:
            verdict = team.verdict(ref)
            if verdict == "done":
                open_refs.remove(ref)
                return True
            command = next_command(ref, verdict)
            if command:
                actions[ref].append(command[0])
                expect(len(actions[ref]) <= ACTIONS_MAX, f"{ref} is still stuck: {actions[ref]}.")
                team.admin.relay(*command)
                return True
        return False

    try:
        while open_refs:
            wait_for("a card to move", act_on_one)
    except Failure as failure:
        reasons = [f"{ref}: {team.admin.relay('why', ref)}" for ref in open_refs]
        raise Failure("\n".join([str(failure), *reasons])) from failure
    return actions


def next_command(ref: str, verdict: str) -> list[str]:
    """What a person does about a verdict, which is nothing while the card can move by itself."""
    match verdict:
        case "archived":
            return ["restore", ref]
        case "awaiting_review":
            return ["approve", ref]
        case "owned_by_human":
            return ["own", ref]
        case "run_failed" | "over_budget":
            return ["retry", ref]
        case "blocked_on_input":
            return ["answer", ref, "Note: answered"]
        case "no_enabled_flow":
            return ["move", ref, "Next up"]
        case _:
            return []
