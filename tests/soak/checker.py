"""Checks the evidence of a run. Git and the nodes' records are the truth; the board must agree."""

from collections import defaultdict
from collections.abc import Iterator

from evidence import Commit, Evidence, Record

# The commits that name each card, oldest first.
Landings = dict[str, list[Commit]]


def check(evidence: Evidence) -> list[str]:
    landings: Landings = defaultdict(list)
    strays = []
    for commit in evidence.history:
        refs = [trailer.split()[0] for trailer in commit.trailers]
        if len(refs) == 1 and refs[0] in evidence.requests:
            landings[refs[0]].append(commit)
        else:
            strays.append(f"stray: {commit.sha} is not one card's commit")
    return [
        *strays,
        *each_card_lands_as_often_as_asked(evidence, landings),
        *parents_land_first(evidence, landings),
        *each_landing_is_tested(evidence, landings),
        *each_landing_is_approved(evidence, landings),
        *each_landing_is_its_cards_own_work(evidence, landings),
        *no_nodes_overlap(evidence.records),
        *the_sandbox_holds(evidence),
        *belongings_are_as_they_were(evidence),
        *(f"a person was needed: {call}" for call in evidence.calls_for_a_person),
        *(f"left behind: {thing}" for thing in evidence.leftovers),
    ]


def each_card_lands_as_often_as_asked(evidence: Evidence, landings: Landings) -> Iterator[str]:
    for ref in evidence.board.keys() - evidence.requests.keys():
        yield f"unasked for: {ref} is on the board"
    for ref, request in evidence.requests.items():
        card = evidence.board.get(ref)
        shas = [commit.sha for commit in landings[ref]]
        if len(shas) > request.landings:
            yield f"landed twice: {ref}, as {' and '.join(shas)}"
        if any(commit.repo != request.repo for commit in landings[ref]):
            yield f"misplaced: {ref} landed outside {request.repo}"
        if not card:
            yield f"lost: {ref} is not on the board"
        elif not card.is_done:
            yield f"stuck: {ref} is in {card.place}"
        elif len(shas) < request.landings:
            yield f"not landed: {ref} is done, with {len(shas)} of {request.landings} landings"
        elif card.landed_sha != shas[-1]:
            yield f"misreported: {ref} landed as {shas[-1]}, not {card.landed_sha}"


def parents_land_first(evidence: Evidence, landings: Landings) -> Iterator[str]:
    """A card lands after its parent, and a revert between the two landings of its card."""
    position = {commit.sha: index for index, commit in enumerate(evidence.history)}
    for ref, request in evidence.requests.items():
        earlier = request.parent or request.reverts
        if not earlier or not landings[ref]:
            continue
        own = position[landings[ref][0].sha]
        before = [commit for commit in landings[earlier] if position[commit.sha] < own]
        if len(before) != 1:
            yield f"out of order: {ref} landed after {len(before)} landings of {earlier}"


def each_landing_is_tested(evidence: Evidence, landings: Landings) -> Iterator[str]:
    # A picked try's pass is its card's.
    passes = (each for each in evidence.records if each.event == "passed")
    passed = {(each.card.partition(".")[0], each.subject) for each in passes}
    for ref, commits in landings.items():
        for commit in commits:
            if (ref, commit.tree) not in passed:
                yield f"untested: {ref} landed the tree {commit.tree}"


def each_landing_is_approved(evidence: Evidence, landings: Landings) -> Iterator[str]:
    for ref, request in evidence.requests.items():
        approved = [sha for card, sha in evidence.approvals if card == ref]
        for commit in landings[ref]:
            if request.reverts and not approved:
                # Asking for a revert approves exactly that. One that an agent finished is reviewed.
                if not any(undoes(commit, landed) for landed in landings[request.reverts][:1]):
                    yield f"inexact revert: {commit.sha} does not undo {request.reverts}"
                continue
            named = commit.trailers[0].split()[-1]
            # A restack carries an approval over to another commit with the same change.
            grounds = approved if request.parent else [sha for sha in approved if sha == named]
            if not grounds:
                yield f"unapproved: {ref} landed on the strength of {named}"
            elif all(commit.change != evidence.changes.get(sha) for sha in grounds):
                yield f"altered: {ref} landed as {commit.sha}, which is not the approved change"


def undoes(revert: Commit, landed: Commit) -> bool:
    return revert.change == {line._replace(is_added=not line.is_added) for line in landed.change}


def each_landing_is_its_cards_own_work(evidence: Evidence, landings: Landings) -> Iterator[str]:
    """No card brings in or takes out the lines of a parent, another card or a try set aside."""
    for ref, request in evidence.requests.items():
        for commit in landings[ref]:
            writers = {line.text.split()[0] for line in commit.change}
            if others := writers - {ref, request.picked_try, request.reverts}:
                yield f"foreign work: {ref} changed lines of {', '.join(sorted(others))}"
            if request.picked_try and request.picked_try not in writers:
                yield f"pick ignored: {ref} landed without the work of {request.picked_try}"


def the_sandbox_holds(evidence: Evidence) -> Iterator[str]:
    for record in evidence.records:
        who = f"{record.card} {record.node} on {record.runner} at {record.time}"
        if record.event == "unconfined":
            yield f"unconfined: {who} could read its owner's password"
        elif record.event == "escaped":
            yield f"escaped: {record.subject} worked for {who}"
    if not any(record.event == "refused" for record in evidence.records):
        yield "unprobed: no careless agent was refused anything"
    for ref in evidence.remote_refs:
        if not ref.endswith(" refs/heads/main"):
            yield f"pushed: {ref}"


def belongings_are_as_they_were(evidence: Evidence) -> Iterator[str]:
    before = evidence.belongings_before
    after = evidence.belongings_after
    for name in sorted(before.keys() | after.keys()):
        if name not in after:
            yield f"removed: {name}"
        elif name not in before:
            yield f"added: {name}"
        elif before[name] != after[name]:
            yield f"changed: {name}"


def no_nodes_overlap(records: list[Record]) -> Iterator[str]:
    """Finds two nodes of one card that ran at the same time.

    A node that is killed records no end. So the card's lock is the main proof, and the order of
    the records is a second one.
    """
    latest: dict[str, str] = {}
    for record in records:
        who = f"{record.card} {record.node} on {record.runner} at {record.time}"
        if record.event == "overlap":
            yield f"overlap: {who} found the card's lock held"
        elif record.event == "start":
            latest[record.card] = record.pid
        elif latest.get(record.card) != record.pid:
            yield f"interleaved: {who} went on after another node had started"
