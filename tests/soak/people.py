"""A stand-in person, who writes, reviews, picks and reverts cards, and notes any other call."""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from board_api import Refused, api, text_of
from cluster import AGENTS
from plan import CardPlan

OPEN_CARDS_MAX = 24
# Past this, a card that keeps stopping is left where it is.
RETRIES_MAX = 3
# The answers to a review of a card that a restack has changed or sent back meanwhile.
CARD_HAS_MOVED_ON = ["stale_review", "not_gated"]


@dataclass
class WrittenCard:
    """A card that the person has written, and what they have done with it."""

    ref: str
    plan: CardPlan
    parent: "WrittenCard | None" = field(default=None, repr=False)
    has_been_in_review: bool = False
    has_tries: bool = False
    # The name of the try, such as RLY-6.2.
    picked: str | None = None
    rejected_sha: str | None = None
    # The card that reverts it.
    revert: str | None = None
    has_come_back: bool = False
    is_finished: bool = False


class Person:
    def __init__(self, plans: list[CardPlan]) -> None:
        self.plans = plans
        self.cards: dict[str, WrittenCard] = {}
        self.approvals: set[tuple[str, str]] = set()
        # Each time that a card wanted a person for anything but a review or a pick.
        self.calls: list[str] = []
        self._stops: set[tuple[str, str]] = set()
        self._retries: Counter[str] = Counter()

    def cards_to_go(self) -> int:
        return len(self.plans) - sum(card.is_finished for card in self.cards.values())

    def look_at_the_board(self, may_finish: bool) -> None:
        """Writes more cards, and deals with each that waits for a person."""
        self._write_cards()
        shown = {card["ref"]: card for card in api("/board")["cards"] if not card["done"]}
        for card in self._open_cards():
            with self._noting_a_refusal(card.ref):
                self._follow_the_plan(card, shown)
        # The last card is kept in review, so that the run lasts until each fault has begun.
        is_all_written = len(self.cards) == len(self.plans)
        held_back = list(self.cards)[-1] if is_all_written and not may_finish else None
        for ref, view in shown.items():
            if view["has_an_alarm"]:
                self._note_a_call(ref, "an alarm", "it has an alarm")
            with self._noting_a_refusal(ref):
                if view["status"] in ["needs_input", "failed"]:
                    self._retry(ref)
                elif view["status"] == "in_review" and ref != held_back:
                    self._review(ref, view["git_sha"])

    @contextmanager
    def _noting_a_refusal(self, ref: str) -> Iterator[None]:
        try:
            yield
        except Refused as refusal:
            if refusal.code not in CARD_HAS_MOVED_ON:
                self._note_a_call(ref, refusal.code, f"the board refused {refusal}")

    def _follow_the_plan(self, card: WrittenCard, shown: dict[str, Any]) -> None:
        if card.ref not in shown:
            self._after_a_landing(card, shown)
        elif card.plan.is_tried and not card.picked:
            self._try_and_pick(card)
        elif card.revert and shown[card.ref]["stage"] == "Backlog":
            card.has_come_back = True
            api(f"/cards/{card.ref}/move", {"stage": "Next up"})

    def _open_cards(self) -> list[WrittenCard]:
        return [card for card in self.cards.values() if not card.is_finished]

    def _write_cards(self) -> None:
        for index in range(len(self.cards), len(self.plans)):
            plan = self.plans[index]
            if len(self._open_cards()) >= OPEN_CARDS_MAX and not plan.is_stacked:
                return
            parent = list(self.cards.values())[-1] if plan.is_stacked else None
            new = {
                "title": "Soak",
                "description": plan.description(),
                "repo": plan.repo,
                "stage": "Backlog" if plan.is_tried else "Next up",
                "on": parent.ref if parent else None,
            }
            ref = api("/cards", new, once_as=f"card-{index}")["ref"]
            self.cards[ref] = WrittenCard(ref, plan, parent)

    def _after_a_landing(self, card: WrittenCard, shown: dict[str, Any]) -> None:
        if not card.plan.is_reverted or card.has_come_back:
            card.is_finished = True
            return
        # The revert waits for the cards that share a file, so that it may conflict with them.
        sharers = [each for each in self._open_cards() if each.plan.shares == card.plan.shares]
        if card.revert or (card.plan.shares and any(each.ref in shown for each in sharers)):
            return
        send_once(f"/cards/{card.ref}/revert", {"reason": "It was not wanted yet."})
        card.revert = api(f"/cards/{card.ref}")["reverted_by"]

    def _try_and_pick(self, card: WrittenCard) -> None:
        if not card.has_tries:
            send_once(f"/cards/{card.ref}/tries", {"agents": AGENTS})
            card.has_tries = True
        tries = api(f"/cards/{card.ref}/tries")
        card.picked = next((each["ref"] for each in tries if each["picked"]), None)
        if card.picked:
            return
        for each in tries:
            if each["state"] in ["needs_input", "failed", "stopped"]:
                self._retry(each["ref"])
        finished = [each["number"] for each in tries if each["state"] == "finished"]
        if len(finished) >= (1 if card.plan.is_picked_early else len(tries)):
            api(f"/cards/{card.ref}/pick", {"number": finished[-1]})

    def _review(self, ref: str, sha: str) -> None:
        card = self.cards.get(ref)
        if card:
            card.has_been_in_review = True
        if card and card.plan.is_tried and not card.picked:
            return
        # The same commit is rejected again if the daemon lost the first rejection.
        if card and card.plan.is_rejected_once and card.rejected_sha in (None, sha):
            self._reject(card, sha)
        else:
            self._approve(ref, sha)

    def _reject(self, card: WrittenCard, sha: str) -> None:
        # A parent is rejected only once its children have work that must then be restacked.
        children = [each for each in self._open_cards() if each.parent is card]
        if all(child.has_been_in_review for child in children):
            card.rejected_sha = sha
            api(f"/cards/{card.ref}/reject", {"note": "Please do it once more."})

    def _approve(self, ref: str, sha: str) -> None:
        is_new = (ref, sha) not in self.approvals
        # Noted first, since the daemon may die between the approval and its reply.
        self.approvals.add((ref, sha))
        try:
            api(f"/cards/{ref}/approve", {"git_sha": sha})
        except Refused:
            if is_new:
                self.approvals.remove((ref, sha))
            raise

    def _retry(self, ref: str) -> None:
        """Notes a card or a try that has stopped, and retries it so that the run can go on."""
        card = api(f"/cards/{ref}")
        timeline = card["timeline"]
        stops = [entry for entry in timeline if entry["type"] in ["run_parked", "run_failed"]]
        reason = f"it is {card['status']}: {text_of((stops or timeline)[-1])}"
        self._note_a_call(ref, card["status_since"], reason)
        if self._retries[ref] < RETRIES_MAX:
            api(f"/cards/{ref}/retry", {})
            self._retries[ref] += 1

    def _note_a_call(self, ref: str, occasion: str, reason: str) -> None:
        if (ref, occasion) not in self._stops:
            self._stops.add((ref, occasion))
            self.calls.append(f"{ref}, as {reason}")
            print(f"A person is needed for {self.calls[-1]}", flush=True)


def send_once(path: str, body: object) -> None:
    """Sends a request that an earlier one, whose reply was lost, may have carried out."""
    try:
        api(path, body, once_as="once")
    except Refused as refusal:
        if refusal.code != "already_done":
            raise
