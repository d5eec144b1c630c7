"""The cards of a run, and what is to happen to each."""

from dataclasses import dataclass, replace
from random import Random


@dataclass(frozen=True)
class CardPlan:
    repo: str
    # Cards of one round that share a file conflict in it.
    shares: str | None = None
    has_a_bug: bool = False
    is_rejected_once: bool = False
    # It is stacked on the card before it.
    is_stacked: bool = False
    is_tried: bool = False
    # The first try to finish is picked, which stops the other.
    is_picked_early: bool = False
    is_reverted: bool = False
    is_careless: bool = False
    ignores_sigterm: bool = False
    leaves_a_process: bool = False

    def description(self) -> str:
        """The card's text, which tells stand-in.sh how to act."""
        traits = {
            f"Shares {self.shares}.": self.shares,
            "Has a bug.": self.has_a_bug,
            "Is careless.": self.is_careless,
            "Ignores SIGTERM.": self.ignores_sigterm,
            "Leaves a process.": self.leaves_a_process,
        }
        return "\n".join(["A card of the soak.", *(trait for trait, has in traits.items() if has)])


# A run repeats this. The first eight have each kind of card, for the shortest run.
ROUND = [
    CardPlan("api", shares="pair"),
    CardPlan("api", shares="pair"),
    CardPlan("api", is_reverted=True),
    CardPlan("web", is_rejected_once=True),
    CardPlan("web", is_stacked=True),
    CardPlan("web", is_tried=True),
    CardPlan("api"),
    CardPlan("web", has_a_bug=True),
    CardPlan("api", has_a_bug=True, is_tried=True, is_picked_early=True),
    CardPlan("api"),
    CardPlan("web", shares="pair", is_reverted=True),
    CardPlan("web", shares="pair"),
    CardPlan("web"),
    CardPlan("web", is_rejected_once=True),
    CardPlan("api", shares="stack", is_rejected_once=True),
    CardPlan("api", shares="stack", is_stacked=True),
    CardPlan("api", has_a_bug=True, is_stacked=True),
    CardPlan("web"),
    CardPlan("api"),
    CardPlan("web"),
]


def plan_cards(count: int, seed: int) -> list[CardPlan]:
    random = Random(seed)
    plans = []
    for index in range(count):
        round_number, place = divmod(index, len(ROUND))
        plan = ROUND[place]
        varied = replace(
            plan,
            shares=f"{plan.shares}-{round_number}.txt" if plan.shares else None,
            # One in five, and others in each round.
            is_careless=(place + round_number) % 5 == 2,
            ignores_sigterm=random.random() < 0.3,
            leaves_a_process=random.random() < 0.3,
        )
        plans.append(varied)
    return plans
