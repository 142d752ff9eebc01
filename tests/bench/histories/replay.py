"""Plays a history through the hooks, one session after another, each payload dated as its record is."""

import json
from dataclasses import dataclass
from pathlib import Path

from history import History, Json, parse_lines, read_lines
from product import Product


@dataclass(frozen=True)
class Answer:
    context: str
    """What the hook gave the agent."""
    candidates: list[Json]
    """The turns that recall weighed, if it was traced."""


@dataclass(frozen=True)
class Prompt:
    uuid: str
    text: str
    answer: Answer


@dataclass(frozen=True)
class Session:
    brief: str
    prompts: list[Prompt]


def text_of(record: Json) -> str:
    message = record.get("message") or {}
    # A prompt typed while the agent was busy is an attachment.
    attachment = record.get("attachment") or {}
    content = message.get("content") or attachment.get("prompt") or ""
    if isinstance(content, str):
        return content
    return "\n".join(block["text"] for block in content if block.get("type") == "text")


def payload(event: str, transcript: Path, record: Json) -> Json:
    return {
        "hook_event_name": event,
        "session_id": transcript.stem,
        "transcript_path": str(transcript),
        "cwd": record["cwd"],
        "timestamp": record["timestamp"],
    }


def hook(product: Product, event: Json, trace: bool = False) -> Answer:
    flags = ["--trace"] if trace else []
    done = product.run("hook", *flags, stdin=json.dumps(event))
    output = json.loads(done.stdout or "{}").get("hookSpecificOutput", {})
    traces = [value for value in parse_lines(done.stderr) if isinstance(value, list)]
    return Answer(output.get("additionalContext", ""), traces[0] if traces else [])


def replay_session(product: Product, transcript: Path, unasked: set[str], trace: bool) -> Session:
    records = read_lines(transcript)
    live = product.home / "live" / transcript.name
    live.parent.mkdir(exist_ok=True)

    # Under another id, so that what the brief shows is not withheld from the prompts.
    first = next(record for record in records if "cwd" in record and "timestamp" in record)
    start = payload("SessionStart", live, first) | {"source": "startup", "session_id": f"brief-{live.stem}"}
    brief = hook(product, start).context

    prompts = []
    with live.open("w", encoding="utf-8") as written:
        for record in records:
            if record.get("uuid") in unasked and (text := text_of(record)):
                unasked.remove(record["uuid"])
                written.flush()
                hook(product, payload("Stop", live, record))
                answer = hook(product, payload("UserPromptSubmit", live, record) | {"prompt": text}, trace)
                prompts.append(Prompt(record["uuid"], text, answer))
            written.write(json.dumps(record) + "\n")
    product.take_in(live)
    return Session(brief, prompts)


def replay(product: Product, history: History, trace: bool = False) -> list[Session]:
    # A resumed session repeats prompts, and each is asked once.
    unasked = set(history.prompts)
    return [replay_session(product, transcript, unasked, trace) for transcript in history.transcripts]
