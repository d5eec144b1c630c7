"""A stand-in person, who writes the cards, reviews them, and retries those that stop."""

from collections import Counter
from random import Random
from typing import Any

from cluster import api

REJECTION = "Please do it once more."
LOST_THRICE = "has lost its runner three times in a row"
# Past this, a card that keeps stopping for another reason is left where it is.
SURPRISES_PER_CARD = 3


def describe(index: int, random: Random) -> str:
    """What stand-in.sh reads in its prompt. Neighbours that share a file conflict."""
    traits = {
        "Has a bug.": index % 6 == 2,
        f"Shares shared-{index // 20}.txt.": index % 20 < 2,
        "Ignores SIGTERM.": random.random() < 0.3,
        "Leaves a process.": random.random() < 0.3,
    }
    return "\n".join(["A card of the soak.", *(trait for trait, has in traits.items() if has)])


def words_of(entry: dict[str, str]) -> str:
    """On a timeline, a comment has a body and anything else a text."""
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
        self.surprises: list[str] = []
        self._to_reject = set(self.cards[3::10])
        self._stops: set[tuple[str, str]] = set()
        self._surprises_of: Counter[str] = Counter()

    def attend(self, may_finish: bool) -> int:
        """Deals with each card that waits for a person, and says how many are not done."""
        cards = [card for card in api("/board")["cards"] if not card["done"]]
        for card in cards:
            if card["status"] in ["needs_input", "failed"]:
                self._retry(card)
            elif card["status"] == "in_review" and (may_finish or card["ref"] != self.cards[-1]):
                self._review(card["ref"], card["git_sha"])
        return len(cards)

    def _review(self, ref: str, sha: str) -> None:
        if ref in self._to_reject and self.rejected.setdefault(ref, sha) == sha:
            api(f"/cards/{ref}/reject", {"note": REJECTION})
        else:
            # Noted first, since the daemon may die between the approval and its reply.
            self.approvals.add((ref, sha))
            api(f"/cards/{ref}/approve", {"git_sha": sha})

    def _retry(self, card: dict[str, Any]) -> None:
        ref, stop = card["ref"], (card["ref"], card["status_since"])
        if stop not in self._stops:
            timeline = api(f"/cards/{ref}")["timeline"]
            stops = [entry for entry in timeline if entry["type"] in ["run_parked", "run_failed"]]
            reason = words_of((stops or timeline)[-1])
            self._stops.add(stop)
            if card["status"] == "needs_input" and LOST_THRICE in reason:
                self.retries += 1
            else:
                self.surprises.append(f"{ref} stopped as {card['status']}: {reason}")
                self._surprises_of[ref] += 1
        if self._surprises_of[ref] <= SURPRISES_PER_CARD:
            api(f"/cards/{ref}/retry", {})
