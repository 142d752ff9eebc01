"""Logistic regression with a ridge penalty, by Newton's method."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import tanh
from operator import mul
from statistics import fmean, pstdev

INTERCEPT = "intercept"
RIDGE = 10.0
LONGEST_STEP = 1.0
TOLERANCE = 1e-8
MOST_STEPS = 100

Vector = list[float]


@dataclass(frozen=True)
class Example:
    features: dict[str, float]
    positive: bool


def dot(left: Sequence[float], right: Sequence[float]) -> float:
    return float(sum(map(mul, left, right)))


def sigmoid(log_odds: float) -> float:
    # Unlike `exp`, `tanh` cannot overflow.
    return (1 + tanh(log_odds / 2)) / 2


def solve(matrix: list[Vector], target: Vector) -> Vector:
    """Gauss-Jordan elimination. The matrix is positive definite, so no rows need swapping."""
    rows = [[*row, value] for row, value in zip(matrix, target, strict=True)]
    for pivot in range(len(rows)):
        unit = [value / rows[pivot][pivot] for value in rows[pivot]]
        rows = [[value - row[pivot] * part for value, part in zip(row, unit, strict=True)] for row in rows]
        rows[pivot] = unit
    return [row[-1] for row in rows]


def newton_step(columns: list[Vector], outcomes: list[bool], penalties: Vector, weights: Vector) -> Vector:
    chances = [sigmoid(dot(row, weights)) for row in zip(*columns, strict=True)]
    errors = [outcome - chance for outcome, chance in zip(outcomes, chances, strict=True)]
    variances = [chance * (1 - chance) for chance in chances]
    gradient = []
    hessian = []
    for index, column in enumerate(columns):
        gradient.append(dot(column, errors) - penalties[index] * weights[index])
        weighted = list(map(mul, column, variances))
        hessian.append([dot(weighted, other) for other in columns])
        hessian[index][index] += penalties[index]
    return solve(hessian, gradient)


def maximise(columns: list[Vector], outcomes: list[bool], penalties: Vector) -> Vector:
    weights = [0.0] * len(columns)
    for _ in range(MOST_STEPS):
        step = newton_step(columns, outcomes, penalties, weights)
        length = max(map(abs, step))
        if length < TOLERANCE:
            return weights
        # Far from the optimum, a whole step can overshoot.
        damping = min(1.0, LONGEST_STEP / length)
        weights = [weight + damping * change for weight, change in zip(weights, step, strict=True)]
    raise SystemExit(f"The fit did not converge in {MOST_STEPS} steps. Give it more histories.")


def fit(examples: Sequence[Example]) -> dict[str, float]:
    """Weights for the features as they are. The penalty is on standardised ones, whatever their units."""
    outcomes = [example.positive for example in examples]
    if all(outcomes) or not any(outcomes):
        raise SystemExit(f"Cannot fit: {sum(outcomes)} of {len(outcomes)} candidates are helpful. Give more histories.")

    names = [name for name in examples[0].features if name != INTERCEPT]
    raw = {name: [example.features[name] for example in examples] for name in names}
    means = {name: fmean(raw[name]) for name in names}
    spreads = {name: pstdev(raw[name]) or 1.0 for name in names}
    columns = [[(value - means[name]) / spreads[name] for value in raw[name]] for name in names]

    ones = [1.0] * len(examples)
    intercept, *standardised = maximise([ones, *columns], outcomes, [0.0] + [RIDGE] * len(names))

    weights = {name: weight / spreads[name] for name, weight in zip(names, standardised, strict=True)}
    intercept -= sum(weights[name] * means[name] for name in names)
    return {INTERCEPT: intercept, **weights}
