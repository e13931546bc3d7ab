"""Generated traffic for one router and one retriever, and a loop that judges it as the daemon would."""

import random
import zlib
from dataclasses import replace

from msgspec import structs

from spanblame.demo.questions import DESKS, TOPICS, question, search
from spanblame.evidence.baseline.cases import Choice, Search
from spanblame.evidence.baseline.track import Reference, Track
from tests.support.scripts import Agent, handoff, run


def in_han(text):
    """The same words in a script with no spaces."""
    codes = (zlib.crc32(word.strip(",.?:")[:5].encode()) for word in text.lower().split())
    return "".join(chr(0x4E00 + code % 3000) + chr(0x4E00 + code // 3000 % 3000) for code in codes)


def choices(count, seed=0, *, topics=tuple(TOPICS), astray=0.0, moved=None, release=0, script=str):
    """Each with whether it went to another desk than its topic's."""
    chance, made = random.Random(seed), []
    for topic in chance.choices(topics, k=count):
        desk = chance.choice(DESKS) if chance.random() < astray else (moved or {}).get(topic, TOPICS[topic].desk)
        made.append((Choice.of(script(question(chance, topic)), desk, release), desk != TOPICS[topic].desk))
    return made


def searches(count, seed=0, *, topics=tuple(TOPICS), gone=(), release=0, script=str, scale=float, hits=3):
    """Each with whether its page was missing."""
    chance, made = random.Random(seed), []
    for topic in chance.choices(topics, k=count):
        query = question(chance, topic)
        found = search(query, [name for name in TOPICS if name not in gone])[:hits]
        documents = [replace(document, text=script(document.text), score=scale(document.score)) for document in found]
        made.append((Search.of(script(query), documents, release, with_passage=True), topic in gone))
    return made


def sent(request, *desks):
    hops = (step for desk in desks for step in (handoff(desk), Agent(desk)))
    return run(request, Agent("triage"), *hops, "Here you are.")


def routed_runs(count):
    chance = random.Random(0)
    return [sent(question(chance, topic), TOPICS[topic].desk) for topic in chance.choices(list(TOPICS), k=count)]


class Watch:
    def __init__(self, kind):
        self.track = Track(Reference(kind))

    def is_flagged(self, case):
        model, trend = self.track.reference.model, self.track.trend
        return bool(model and (model.usual_target if isinstance(case, Choice) else model.is_weak)(case, trend))

    def play(self, labelled):
        """The shares of the faulty cases and of the healthy ones that were flagged."""
        flags = {True: [], False: []}
        for start in range(0, len(labelled), 50):
            judged = [(case, is_faulty, self.is_flagged(case)) for case, is_faulty in labelled[start : start + 50]]
            self.track = self.track.extended([structs.replace(case, failed=flagged) for case, _, flagged in judged])
            for _, is_faulty, flagged in judged:
                flags[is_faulty].append(flagged)
        return tuple(sum(flags[kind]) / max(len(flags[kind]), 1) for kind in (True, False))
