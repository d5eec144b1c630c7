"""Shows that each of the checker's rules can fail, by altering the evidence of a clean run."""

from dataclasses import replace

from checker import check
from evidence import ChangedLine, Commit, Evidence


def missed_forgeries(clean: Evidence) -> list[str]:
    """Forges the evidence in each way that matters, and names those that the checker misses."""
    forgeries = [
        *forged_boards(clean),
        *forged_landings(clean),
        *forged_stacks_tries_and_reverts(clean),
        *forged_machines(clean),
    ]
    return [name for name, forged in forgeries if not finds(check(forged), f"{name}:")]


def finds(findings: list[str], beginning: str) -> bool:
    return any(finding.startswith(beginning) for finding in findings)


def forged_boards(clean: Evidence) -> list[tuple[str, Evidence]]:
    ref, card = next(iter(clean.board.items()))
    others = {name: other for name, other in clean.board.items() if name != ref}
    return [
        ("lost", replace(clean, board=others)),
        ("unasked for", replace(clean, board={**clean.board, "RLY-0": card})),
        ("stuck", replace(clean, board={**others, ref: card._replace(is_done=False)})),
        ("misreported", replace(clean, board={**others, ref: card._replace(landed_sha="0")})),
        ("a person was needed", replace(clean, calls_for_a_person=[ref])),
    ]


def forged_landings(clean: Evidence) -> list[tuple[str, Evidence]]:
    first, *rest = clean.history
    ref, approved = first.trailers[0].split()
    return [
        ("not landed", replace(clean, history=rest)),
        ("landed twice", replace(clean, history=[first, *rest, first._replace(sha="0")])),
        ("stray", replace(clean, history=[first, *rest, first._replace(trailers=[])])),
        ("misplaced", with_commit(clean, first._replace(repo="another"))),
        ("untested", with_commit(clean, first._replace(tree=rest[0].tree))),
        ("unapproved", replace(clean, approvals=clean.approvals - {(ref, approved)})),
        ("altered", with_commit(clean, first._replace(change=set()))),
    ]


def forged_stacks_tries_and_reverts(clean: Evidence) -> list[tuple[str, Evidence]]:
    requests = clean.requests.items()
    child_ref, parent_ref = next((ref, each.parent) for ref, each in requests if each.parent)
    tried_ref = next(ref for ref, each in requests if each.picked_try)
    reviewed = {ref for ref, _ in clean.approvals}
    revert_ref = next(ref for ref, each in requests if each.reverts and ref not in reviewed)
    child = landing_of(clean, child_ref)
    tried = landing_of(clean, tried_ref)
    revert = landing_of(clean, revert_ref)
    with_its_parent = child.change | landing_of(clean, parent_ref).change
    with_another_try = tried.change | {ChangedLine("file", True, f"{tried_ref}.9 implement")}
    others_approvals = {(ref, sha) for ref, sha in clean.approvals if ref != child_ref}
    return [
        ("out of order", landed_first(clean, child)),
        ("out of order", landed_first(clean, revert)),
        ("unapproved", replace(clean, approvals=others_approvals)),
        ("altered", with_commit(clean, child._replace(change=set()))),
        ("foreign work", with_commit(clean, child._replace(change=with_its_parent))),
        ("foreign work", with_commit(clean, tried._replace(change=with_another_try))),
        ("pick ignored", with_commit(clean, tried._replace(change=set()))),
        ("inexact revert", with_commit(clean, revert._replace(change=set()))),
    ]


def forged_machines(clean: Evidence) -> list[tuple[str, Evidence]]:
    start = clean.records[0]
    interleaved = [start, start._replace(pid="0"), start._replace(event="end")]
    unprobed = [record for record in clean.records if record.event != "refused"]
    thing = next(iter(clean.belongings_before))
    return [
        ("interleaved", replace(clean, records=clean.records + interleaved)),
        ("unconfined", replace(clean, records=[start._replace(event="unconfined")])),
        ("escaped", replace(clean, records=[start._replace(event="escaped")])),
        ("unprobed", replace(clean, records=unprobed)),
        ("pushed", replace(clean, remote_refs=["api refs/heads/careless"])),
        ("removed", replace(clean, belongings_after={})),
        ("added", replace(clean, belongings_before={})),
        ("changed", replace(clean, belongings_after={**clean.belongings_after, thing: "0"})),
    ]


def landing_of(evidence: Evidence, ref: str) -> Commit:
    return next(each for each in evidence.history if each.trailers[0].split()[0] == ref)


def with_commit(clean: Evidence, forged: Commit) -> Evidence:
    """The evidence with this in place of the commit that has its id."""
    history = [forged if commit.sha == forged.sha else commit for commit in clean.history]
    return replace(clean, history=history)


def landed_first(clean: Evidence, moved: Commit) -> Evidence:
    return replace(clean, history=[moved, *(each for each in clean.history if each != moved)])
