"""Runs the binary in a scratch home, where it cannot reach anyone's store or Claude Code."""

import os
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from history import History, Json, load, parse_lines

PASSED_PREFIXES = ("AFTERWORD_", "SSL_CERT_", "HF_HUB_")
PASSED_NAMES = ("TERM", "NO_COLOR", "RUST_BACKTRACE", "TZ")


@dataclass(frozen=True)
class Setup:
    binary: Path
    works: bool
    """Whether `work` follows each import."""
    weights: Path | None = None
    """Weights of prompt recall, in place of the built-in ones."""


@dataclass(frozen=True)
class Product:
    setup: Setup
    home: Path

    def environment(self) -> dict[str, str]:
        variables = {
            name: value
            for name, value in os.environ.items()
            if name.startswith(PASSED_PREFIXES) or name in PASSED_NAMES
        }
        # It would name a real store.
        variables.pop("AFTERWORD_HOME", None)
        if self.setup.weights:
            variables["AFTERWORD_RECALL_WEIGHTS"] = str(self.setup.weights)
        return variables | {
            "PATH": "/usr/bin:/bin",
            "HOME": str(self.home),
            "CLAUDE_CONFIG_DIR": str(self.home / ".claude"),
            "LANG": "C.UTF-8",
            "AFTERWORD_WORKER_AUTO": "false",
        }

    def run(self, *arguments: str | Path, stdin: str = "", may_fail: bool = False) -> subprocess.CompletedProcess[str]:
        done = subprocess.run(
            [self.setup.binary, *arguments],
            input=stdin,
            cwd=self.home,
            env=self.environment(),
            capture_output=True,
            encoding="utf-8",
            check=False,
        )
        if done.returncode != 0 and not may_fail:
            raise SystemExit(f"`afterword {arguments[0]}` failed: {done.stderr.strip()}")
        return done

    def search(self, *arguments: str, may_fail: bool = False) -> list[Json]:
        return parse_lines(self.run("search", "--all", "--json", *arguments, may_fail=may_fail).stdout)

    def take_in(self, *transcripts: Path) -> None:
        self.run("import", *transcripts)
        if self.setup.works:
            self.run("work")


@contextmanager
def fresh_start(setup: Setup, folder: Path) -> Iterator[tuple[Product, History]]:
    """The product with an empty store, and the history in `folder`."""
    with tempfile.TemporaryDirectory() as home:
        yield Product(setup, Path(home)), load(folder, Path(home))
