"""A stand-in person, who writes the cards, reviews them, and retries those that stop."""

from collections import Counter
from random import Random
from typing import Any

from cluster import api

REJECTION = "Please do it once more."
LOST_THRICE = "has lost its runner three times in a row"
# Past this, a card that keeps stopping for another reason is left where it is.
UNEXPECTED_STOPS_MAX = 3


def describe(index: int, random: Random) -> str:
    """A card's description, which tells stand-in.sh how to act. Cards that share a file conflict."""
    traits = {
        "Has a bug.": index % 6 == 2,
        f"Shares shared-{index // 20}.txt.": index % 20 < 2,
        "Ignores SIGTERM.": random.random() < 0.3,
        "Leaves a process.": random.random() < 0.3,
    }
    return "\n".join(["A card of the soak.", *(trait for trait, has in traits.items() if has)])


def text_of(entry: dict[str, str]) -> str:
    """The text of a timeline entry. A comment has a `body`, and anything else a `text`."""
    return entry.get("body") or entry["text"]


class Person:
    def __init__(self, cards: int, seed: int) -> None:
        random = Random(seed)
        self.cards: list[str] = []
        for index in range(cards):
            card = {"title": "Soak", "stage": "Next up", "description": describe(index, random)}
            self.cards.append(api("/cards", card)["ref"])
        self.approvals: set[tuple[str, str]] = set()
        self.rejected: dict[str, str] = {}
        self.retries = 0
        self.unexpected_stops: list[str] = []
        self._to_reject = set(self.cards[3::10])
        self._stops: set[tuple[str, str]] = set()
        self._unexpected_stops_of: Counter[str] = Counter()

    def handle_waiting_cards(self, may_finish: bool) -> int:
        """Deals with each card that waits for a person, and says how many are not done."""
        cards = [card for card in api("/board")["cards"] if not card["done"]]
        for card in cards:
            # The last card is kept in review, so that the run lasts until each fault has begun.
            is_held_back = not may_finish and card["ref"] == self.cards[-1]
            if card["status"] in ["needs_input", "failed"]:
                self._retry(card)
            elif card["status"] == "in_review" and not is_held_back:
                self._review(card["ref"], card["git_sha"])
        return len(cards)

    def _review(self, ref: str, sha: str) -> None:
        if ref in self._to_reject and ref not in self.rejected:
            self.rejected[ref] = sha
        # The same commit is rejected again if the daemon lost the first rejection.
        if self.rejected.get(ref) == sha:
            api(f"/cards/{ref}/reject", {"note": REJECTION})
        else:
            # Noted first, since the daemon may die between the approval and its reply.
            self.approvals.add((ref, sha))
            api(f"/cards/{ref}/approve", {"git_sha": sha})

    def _retry(self, card: dict[str, Any]) -> None:
        ref = card["ref"]
        stop = (ref, card["status_since"])
        if stop not in self._stops:
            timeline = api(f"/cards/{ref}")["timeline"]
            stops = [entry for entry in timeline if entry["type"] in ["run_parked", "run_failed"]]
            reason = text_of((stops or timeline)[-1])
            self._stops.add(stop)
            if card["status"] == "needs_input" and LOST_THRICE in reason:
                self.retries += 1
            else:
                self.unexpected_stops.append(f"{ref} stopped as {card['status']}: {reason}")
                self._unexpected_stops_of[ref] += 1
        if self._unexpected_stops_of[ref] <= UNEXPECTED_STOPS_MAX:
            api(f"/cards/{ref}/retry", {})
