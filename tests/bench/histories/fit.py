#!/usr/bin/env python3
"""Fits the weights of prompt recall on labelled histories, and prints them as TOML.

Each history is replayed once, without `work`. Every turn that `afterword hook --trace` weighs is an
example, and a positive one if the prompt's label calls that turn helpful.
"""

import argparse
import re
import tempfile
from pathlib import Path

import tasks
from command import add_common_arguments, for_each
from figures import Score, dump, markdown_table
from product import Setup, fresh_start
from regression import Example, fit
from replay import replay

WEIGHTS_FILE = Path(__file__).resolve().parents[3] / "src/recall/turns/weights.toml"
ASSIGNMENT = re.compile(r"^(?P<name>\w+)(?P<equals> *= *)[^\s#]+", re.MULTILINE)
DIGITS = 3


def collect_examples(binary: Path, folder: Path) -> list[Example]:
    with fresh_start(Setup(binary, works=False), folder) as (product, history):
        sessions = replay(product, history, trace=True)
    helpful = {label["prompt"]: history.turns(label.get("helpful", [])) for label in history.labels("recall")}
    examples = []
    for session in sessions:
        for prompt in session.prompts:
            for candidate in prompt.answer.candidates:
                turn = history.turn_of.get(candidate["uuid"])
                examples.append(Example(candidate["features"], turn in helpful.get(prompt.uuid, ())))
    return examples


def fit_histories(examples: dict[Path, list[Example]], without: Path | None = None) -> dict[str, float]:
    return fit([example for folder in examples if folder != without for example in examples[folder]])


def as_toml(weights: dict[str, float]) -> str:
    return "".join(f"{name} = {weight:.{DIGITS}f}\n" for name, weight in weights.items())


def rewrite_values(path: Path, weights: dict[str, float]) -> None:
    text = path.read_text(encoding="utf-8")
    unmatched = weights.keys() ^ {line["name"] for line in ASSIGNMENT.finditer(text)}
    if unmatched:
        names = ", ".join(sorted(unmatched))
        raise SystemExit(f"{path} and the binary disagree on these features: {names}. Build the binary again.")
    text = ASSIGNMENT.sub(lambda line: f"{line['name']}{line['equals']}{weights[line['name']]:.{DIGITS}f}", text)
    path.write_text(text, encoding="utf-8")


def score_held_out(binary: Path, folder: Path, examples: dict[Path, list[Example]]) -> Score:
    with tempfile.TemporaryDirectory() as scratch:
        weights = Path(scratch, "weights.toml")
        weights.write_text(as_toml(fit_histories(examples, without=folder)), encoding="utf-8")
        with fresh_start(Setup(binary, works=False, weights=weights), folder) as (product, history):
            return tasks.recall(product, history)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add_common_arguments(parser)
    parser.add_argument("--write", action="store_true", help=f"put the values in the source's {WEIGHTS_FILE.name}")
    parser.add_argument(
        "--cross-validate", action="store_true", help="also score each history with weights fitted on the others"
    )
    arguments = parser.parse_args()
    if arguments.cross_validate and len(set(arguments.histories)) == 1:
        parser.error("--cross-validate needs two histories or more")
    if arguments.dump and not arguments.cross_validate:
        parser.error("--dump needs --cross-validate")
    return arguments


def main() -> None:
    arguments = parse_arguments()
    examples = for_each(arguments.histories, lambda folder: collect_examples(arguments.binary, folder))
    weights = fit_histories(examples)
    print(as_toml(weights), end="", flush=True)
    if arguments.write:
        rewrite_values(WEIGHTS_FILE, weights)
    if arguments.cross_validate:
        scores = for_each(arguments.histories, lambda folder: score_held_out(arguments.binary, folder, examples))
        print(f"\n{markdown_table(scores)}")
        if arguments.dump:
            dump(scores, arguments.dump)


if __name__ == "__main__":
    main()
