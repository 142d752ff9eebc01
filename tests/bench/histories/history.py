"""A labelled history: real sessions in order, and what a search or a prompt should find in them."""

import json
import tarfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

Json = dict[str, Any]


def parse_lines(text: str) -> list[Any]:
    """The values of JSON Lines. Real transcripts have damaged lines, which are skipped."""
    values = []
    # Not `splitlines`, which also splits at separators that JSON allows inside a string.
    for line in text.split("\n"):
        try:
            values.append(json.loads(line))
        except ValueError:
            continue
    return values


def read_lines(path: Path) -> list[Json]:
    return parse_lines(path.read_text(encoding="utf-8"))


@dataclass(frozen=True)
class History:
    folder: Path
    transcripts: list[Path]
    prompts: frozenset[str]
    """The uuids of the records that start a turn."""
    turn_of: dict[str, str]
    """For the uuid of each record, that of its turn's prompt."""

    def labels(self, name: str) -> list[Json]:
        return read_lines(self.folder / f"{name}.jsonl")

    def turns(self, uuids: list[str]) -> set[str]:
        return {self.turn_of[uuid] for uuid in uuids}


def load(folder: Path, scratch: Path) -> History:
    """Reads a history, unpacking its sessions into `scratch` if they are packed."""
    sessions = folder / "sessions"
    if not sessions.is_dir():
        sessions = scratch / "sessions"
        with tarfile.open(folder / "sessions.tar.xz") as archive:
            archive.extractall(sessions, filter="data")

    scope = json.loads((folder / "scope.json").read_text(encoding="utf-8"))
    by_session = {path.stem: path for path in sessions.rglob("*.jsonl")}
    transcripts = [by_session[session] for session in scope["sessions"]]
    prompts = frozenset(scope["prompts"])

    turn_of: dict[str, str] = {}
    for transcript in transcripts:
        turn = transcript.stem
        for record in read_lines(transcript):
            uuid = record.get("uuid", "")
            if uuid in prompts:
                turn = uuid
            if uuid:
                # A resumed session repeats records, which belong where they first appeared.
                turn_of.setdefault(uuid, turn)
    return History(folder, transcripts, prompts, turn_of)
