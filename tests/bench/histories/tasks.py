"""The three things that are scored. `score.py --help` defines their figures."""

import re

from figures import Score, mean_length, share
from history import History, Json
from product import Product
from replay import replay

HITS_READ = 5
MEMORY_WORDS_READ = 100
TRIGRAMS_THAT_PROVE_A_QUOTE = 12
CITATIONS_READ = 3
SHORTEST_CITATION = 60
TOP_GRADE = 2


def search(product: Product, history: History) -> Score:
    product.take_in(*history.transcripts)
    results: list[Json] = []
    for question in history.labels("questions"):
        wanted = history.turns(question["evidence"])
        hits = product.search("--limit", str(HITS_READ), "--", question["question"])
        right = [history.turn_of.get(hit["uuid"]) in wanted for hit in hits]
        results.append({**question, "right": right, "hits": hits})

    means = {f"hit@{depth}": share(any(result["right"][:depth]) for result in results) for depth in (1, HITS_READ)}
    for style in sorted({result["style"] for result in results}):
        means[f"hit@1 {style}"] = share(any(result["right"][:1]) for result in results if result["style"] == style)
    return Score({"questions": len(results)}, means, results)


def trigrams(text: str, most_words: int | None = None) -> set[tuple[str, ...]]:
    words = re.findall(r"\w+", text.lower())[:most_words]
    return {tuple(words[start : start + 3]) for start in range(max(1, len(words) - 2))}


def memories(product: Product, history: History) -> Score:
    product.take_in(*history.transcripts)
    kept = product.search("--limit", "0", "--kind", "observation", "--kind", "insight")
    kept_trigrams = [trigrams(memory["text"], MEMORY_WORDS_READ) for memory in kept]
    for memory in kept:
        memory["on_label"] = False

    labels = history.labels("memories")
    for label in labels:
        passage = trigrams(label["quote"])
        needed = min(len(passage) / 2, TRIGRAMS_THAT_PROVE_A_QUOTE)
        label["found"] = False
        for memory, held in zip(kept, kept_trigrams, strict=True):
            if len(passage & held) >= needed:
                label["found"] = True
                memory["on_label"] = True

    observations = [memory for memory in kept if memory["kind"] == "observation"]
    preferences = [memory for memory in observations if memory["type"] == "preference"]
    counts = {
        "labels": len(labels),
        "observations": len(observations),
        "preferences off label": sum(not memory["on_label"] for memory in preferences),
    }
    means = {
        "found": share(label["found"] for label in labels),
        "found, grade 2": share(label["found"] for label in labels if label["grade"] == TOP_GRADE),
        "found, preferences": share(label["found"] for label in labels if label["type"] == "preference"),
        "on_label": share(memory["on_label"] for memory in observations),
    }
    return Score(counts, means, observations)


def cited_ids(context: str) -> list[str]:
    """The entries that an injection cites, of those that come with enough text to be of use."""
    citations = re.split(r"\[#(?=\d)", context)[1:]
    return [re.split(r"\D", text)[0] for text in citations[:CITATIONS_READ] if len(text) >= SHORTEST_CITATION]


def turns_of_entries(product: Product, history: History) -> dict[str, str | None]:
    entries = product.search("--limit", "0")
    # These kinds are listed only when asked for, and the first release does not know them.
    entries += product.search("--limit", "0", "--kind=commit", "--kind=command", may_fail=True)
    return {str(entry["id"]): history.turn_of.get(entry["uuid"]) for entry in entries}


def recall(product: Product, history: History) -> Score:
    sessions = replay(product, history)
    turn_of_entry = turns_of_entries(product, history)
    labels = {label["prompt"]: label for label in history.labels("recall")}

    results: list[Json] = []
    for session in sessions:
        shown: set[str | None] = set()
        for prompt in session.prompts:
            label = labels.get(prompt.uuid, {})
            helpful = history.turns(label.get("helpful", []))
            cited = {turn_of_entry.get(entry) for entry in cited_ids(prompt.answer.context)}
            shown |= cited
            results.append(
                {
                    "prompt": prompt.text,
                    "context": prompt.answer.context,
                    "grade": label.get("grade"),
                    "on_label": bool(cited & helpful),
                    "helped": bool(shown & helpful),
                }
            )

    labelled = [result for result in results if result["grade"]]
    fired = [result for result in results if result["context"]]
    counts = {"prompts": len(results), "labelled": len(labelled), "fired": len(fired)}
    means = {
        "helped": share(result["helped"] for result in labelled),
        "helped, grade 2": share(result["helped"] for result in labelled if result["grade"] == TOP_GRADE),
        "on_label": share(result["on_label"] for result in fired),
        "characters per prompt": mean_length(result["context"] for result in results),
        "characters per brief": mean_length(session.brief for session in sessions),
    }
    briefs = [{"brief": session.brief} for session in sessions]
    return Score(counts, means, briefs + fired)
