"""Figures, how they stand against their targets, and the table that shows them."""

from dataclasses import astuple, dataclass


@dataclass(frozen=True)
class Line:
    """One line of the printed table."""

    work: str
    measured: str
    compared_with: str = ""
    ratio: str = ""
    target: str = ""
    met: str = ""


def amount(value: float, unit: str) -> str:
    digits = f"{value:,.0f}" if value >= 100 else f"{value:.3g}"
    return f"{digits}{unit}" if unit in ("", "%") else f"{digits} {unit}"


def verdict(is_met: bool) -> str:
    return "yes" if is_met else "**no**"


def plain(work: str, value: float, unit: str) -> Line:
    """A figure with no target."""
    return Line(work, amount(value, unit))


def capped(work: str, value: float, unit: str, most: float) -> Line:
    """A figure whose target is to be at most `most`."""
    target = f"≤ {amount(most, unit)}"
    return Line(work, amount(value, unit), target=target, met=verdict(value <= most))


def relative(
    work: str,
    value: float,
    unit: str,
    other: tuple[str, float],
    factor: float,
    more_is_better: bool = False,
) -> Line:
    """A figure whose target is `factor` times another figure, given with its name."""
    name, base = other
    ratio = value / base
    return Line(
        work,
        amount(value, unit),
        f"{name}: {amount(base, unit)}",
        f"{ratio:.2f}×",
        f"{'≥' if more_is_better else '≤'} {factor:g}×",
        verdict(ratio >= factor if more_is_better else ratio <= factor),
    )


def within(work: str, value_ms: float, other: tuple[str, float], allowance_ms: float) -> Line:
    """A time whose target is to be at most `allowance_ms` more than another, given with its name."""
    name, base_ms = other
    return Line(
        work,
        amount(value_ms, "ms"),
        f"{name}: {amount(base_ms, 'ms')}",
        f"{amount(value_ms - base_ms, 'ms')} more",
        f"≤ {amount(allowance_ms, 'ms')} more",
        verdict(value_ms <= base_ms + allowance_ms),
    )


def render(lines: list[Line]) -> str:
    head = Line("Work", "Measured", "Compared with", "Ratio", "Target", "Met")
    rows = [f"| {' | '.join(astuple(line))} |" for line in [head, *lines]]
    return "\n".join([rows[0], "|---" * len(astuple(head)) + "|", *rows[1:]])
