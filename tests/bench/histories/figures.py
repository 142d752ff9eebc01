"""Figures that keep their counts, so that several histories can be pooled."""

import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from history import Json

SHARE_DIGITS = 3


@dataclass(frozen=True)
class Mean:
    total: int
    count: int
    digits: int | None

    def value(self) -> float:
        return round(self.total / max(self.count, 1), self.digits)


def share(flags: Iterable[bool]) -> Mean:
    values = list(flags)
    return Mean(sum(values), len(values), SHARE_DIGITS)


def mean_length(texts: Iterable[str]) -> Mean:
    lengths = [len(text) for text in texts]
    return Mean(sum(lengths), len(lengths), None)


@dataclass
class Score:
    counts: dict[str, int] = field(default_factory=dict)
    means: dict[str, Mean] = field(default_factory=dict)
    details: list[Json] = field(default_factory=list)
    """What the product gave, for a person or a model to judge."""

    def figures(self) -> dict[str, float]:
        return {**self.counts, **{name: mean.value() for name, mean in self.means.items()}}


def pool(scores: Iterable[Score]) -> Score:
    pooled = Score()
    for score in scores:
        for name, count in score.counts.items():
            pooled.counts[name] = pooled.counts.get(name, 0) + count
        for name, mean in score.means.items():
            so_far = pooled.means.get(name, Mean(0, 0, mean.digits))
            pooled.means[name] = Mean(so_far.total + mean.total, so_far.count + mean.count, mean.digits)
    return pooled


def named_figures(scores: Mapping[Path, Score]) -> list[tuple[str, dict[str, float]]]:
    """Each history's figures, and then the pooled ones if there are several."""
    rows = [(folder.name, score.figures()) for folder, score in scores.items()]
    if len(rows) > 1:
        rows.append(("pooled", pool(scores.values()).figures()))
    return rows


def markdown_table(scores: Mapping[Path, Score]) -> str:
    rows = named_figures(scores)
    columns = list(rows[-1][1])
    lines = [["History", *columns], ["---"] + ["--:"] * len(columns)]
    lines += [[name, *(str(figures[column]) for column in columns)] for name, figures in rows]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)


def dump(scores: Mapping[Path, Score], path: Path) -> None:
    with path.open("w", encoding="utf-8") as file:
        for folder, score in scores.items():
            file.writelines(json.dumps({"history": folder.name, **detail}) + "\n" for detail in score.details)
