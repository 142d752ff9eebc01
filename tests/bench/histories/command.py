"""What `score.py` and `fit.py` share as commands."""

import argparse
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import TypeVar

HISTORIES_AT_ONCE = 2

Result = TypeVar("Result")


def binary_file(argument: str) -> Path:
    path = Path(argument).resolve()
    if not path.is_file():
        raise argparse.ArgumentTypeError(f"{path} is not a file; give the path of an afterword binary")
    return path


def history_folder(argument: str) -> Path:
    folder = Path(argument).resolve()
    has_sessions = (folder / "sessions").is_dir() or (folder / "sessions.tar.xz").is_file()
    if not (has_sessions and (folder / "scope.json").is_file()):
        raise argparse.ArgumentTypeError(f"{folder} needs scope.json, and sessions/ or sessions.tar.xz")
    return folder


def add_common_arguments(parser: argparse.ArgumentParser) -> None:
    parser.formatter_class = argparse.RawDescriptionHelpFormatter
    parser.add_argument("binary", type=binary_file)
    parser.add_argument("histories", type=history_folder, nargs="+", metavar="history")
    parser.add_argument("--dump", type=Path, metavar="FILE", help="write what the product gave, as JSON Lines")


def for_each(folders: Sequence[Path], job: Callable[[Path], Result]) -> dict[Path, Result]:
    with ThreadPoolExecutor(HISTORIES_AT_ONCE) as executor:
        return dict(zip(folders, executor.map(job, folders), strict=True))
