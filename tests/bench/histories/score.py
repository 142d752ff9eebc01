#!/usr/bin/env python3
"""Scores a binary on labelled histories. Prints a line of JSON for each, and one that pools their counts.

search    Searches for each question as typed. A hit is right if its turn holds evidence.
memories  `found` is the share of labelled passages that some memory quotes in its first 100 words.
          `on_label` is the share of observations that quote one.
recall    Replays the sessions through the hooks. `fired` counts the prompts that were given anything, and
          `on_label` is the share of those that were given a helpful turn. `helped` is the share of labelled
          prompts that had been given one, then or earlier in the session. An injection's first three
          citations count, if they have 60 characters or more.

The labels miss some good answers, so `on_label` is a lower bound.
Set AFTERWORD_EMBEDDING_DIR or pass --no-work, or the model is downloaded for each history.
"""

import argparse
import json
from pathlib import Path

import tasks
from command import add_common_arguments, for_each
from figures import Score, dump, named_figures
from product import Setup, fresh_start

TASKS = {"search": tasks.search, "memories": tasks.memories, "recall": tasks.recall}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("task", choices=TASKS)
    add_common_arguments(parser)
    parser.add_argument("--no-work", action="store_true", help="never run `work`, as on a machine without the model")
    arguments = parser.parse_args()
    setup = Setup(arguments.binary, works=not arguments.no_work)

    def score(folder: Path) -> Score:
        with fresh_start(setup, folder) as (product, history):
            return TASKS[arguments.task](product, history)

    scores = for_each(arguments.histories, score)
    for name, figures in named_figures(scores):
        print(json.dumps({"history": name, **figures}))
    if arguments.dump:
        dump(scores, arguments.dump)


if __name__ == "__main__":
    main()
