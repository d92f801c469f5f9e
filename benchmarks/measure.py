"""Run one contest: judge the answers, time the calls in turn, and weigh their memory."""

import ctypes
import gc
import re
import time
import tracemalloc
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from statistics import median
from typing import Any, NamedTuple

from benchmarks.contest import Case, Disagreement, Entry, Judge, Verdict

ROUNDS, FEWEST_ROUNDS = 21, 3
BUDGET = 2.5  # seconds for a case's rounds, after which the fewest will do
SHORTEST_SAMPLE = 0.01  # seconds: a quicker call is repeated
RUN_ONCE = 1.5  # seconds: a slower peer is not called again
OUTRUN = 0.3  # seconds: nor is a slower one that takes twice as long as another peer


class Result(NamedTuple):
    """A contest's outcome, in seconds and bytes."""

    name: str
    work: str
    target: float | None
    seconds: float
    peers: dict[str, float]
    verdict: str
    memory: int
    peer_memory: int

    @property
    def peer(self) -> str:
        """The fastest one."""
        return min(self.peers, key=self.peers.__getitem__)

    @property
    def ratio(self) -> float:
        """How many times faster we are than that peer."""
        return self.peers[self.peer] / self.seconds

    @property
    def outcome(self) -> str:
        """Whether we were slower, or else met the target or missed it."""
        if self.ratio < 1:
            return "slower"
        return "met" if self.ratio >= (self.target or 1) else "missed"


@dataclass
class Runner:
    """A contestant that has made its first call."""

    call: Callable[[], Any]
    answer: Any
    first: float
    first_memory: int
    samples: list[float] = field(default_factory=list)

    @property
    def seconds(self) -> float:
        """The first call counts only if there is no other."""
        return median(self.samples or [self.first])

    def sample(self, repeat: bool) -> None:
        """Time a call, or the mean of a few quick ones."""
        settle()
        calls, start = 0, time.perf_counter()
        while not calls or (repeat and time.perf_counter() - start < SHORTEST_SAMPLE):
            self.call()
            calls += 1
        self.samples.append((time.perf_counter() - start) / calls)

    def memory(self) -> int:
        """Take the larger of two lower bounds, since each sees what the other can miss."""
        if not self.samples:
            return self.first_memory
        resident = weighed(self.call)[2]
        tracemalloc.start()
        try:
            self.call()
            return max(resident, tracemalloc.get_traced_memory()[1])
        finally:
            tracemalloc.stop()


def settle() -> None:
    """Wait for idle BLAS and OpenMP threads, which spin for a while, to fall asleep."""
    pause = 0.005
    for _ in range(200):
        used = time.process_time()
        time.sleep(pause)
        if time.process_time() - used < pause / 10:
            return


def weighed(call: Callable[[], Any]) -> tuple[Any, float, int]:
    """Return a call's result, its seconds, and how far it raised the resident memory."""
    ctypes.CDLL(None).malloc_trim(0)  # else the call could reuse freed pages unseen
    Path("/proc/self/clear_refs").write_text("5")  # resets the high-water mark
    before, start = _high_water(), time.perf_counter()
    result = call()
    return result, time.perf_counter() - start, max(_high_water() - before, 0)


def _high_water() -> int:
    return 1024 * int(re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0])


def _enter(entry: Entry) -> Runner:
    settle()
    result, seconds, memory = weighed(entry.call)
    return Runner(entry.call, entry.answer(result), seconds, memory)


def _qualify(
    entries: Sequence[Entry], ours: Any, judge: Judge, limit: float
) -> tuple[Runner, Verdict]:
    """Find the loosest setting that matches our answer. If none does, the loosest of all runs."""
    tried = []
    for entry in entries:
        tried.append(_enter(entry))
        if judge(ours, tried[-1].answer) == "same":
            return tried[-1], "same"
        if tried[-1].first > limit:  # already outrun, and a tighter setting is slower still
            return tried[-1], "better"
    return tried[0], "better"


def _limit(peers: Iterable[Runner]) -> float:
    """The time beyond which a peer is not worth calling again."""
    return min(RUN_ONCE, max(OUTRUN, 2 * min((peer.seconds for peer in peers), default=RUN_ONCE)))


def _race(ours: Runner, peers: list[Runner], rounds: int, repeat: bool) -> None:
    start = time.perf_counter()
    for turn in range(rounds):
        if turn >= FEWEST_ROUNDS and time.perf_counter() - start > BUDGET:
            return
        limit = _limit(peers)
        runners = [ours, *(peer for peer in peers if min([peer.first, *peer.samples]) <= limit)]
        for runner in runners[:: -1 if turn % 2 else 1]:
            runner.sample(repeat)


def measure(case: Case, rounds: int = ROUNDS) -> Result:
    """Run a case. Raise `Disagreement` if any peer's answer shows ours to be wrong."""
    contest = case.build()
    gc.collect()
    ours, peers, verdicts = _enter(contest.ours), dict[str, Runner](), {}
    for name, entries in contest.peers.items():
        ladder = [entries] if isinstance(entries, Entry) else entries
        try:
            peers[name], verdicts[name] = _qualify(
                ladder, ours.answer, contest.judge, _limit(peers.values())
            )
        except Disagreement as error:
            raise Disagreement(f"against {name}, {error}") from None
    _race(ours, list(peers.values()), rounds, repeat=not contest.questions)
    count = contest.questions or 1
    times = {name: peer.seconds / count for name, peer in peers.items()}
    best = min(times, key=times.__getitem__)
    memories = [ours.memory(), peers[best].memory()]
    if contest.questions:  # what is kept from one question for the next shows only on the first
        fresh: Any = case.build()
        firsts = [weighed(entry.call)[2] for entry in (fresh.ours, fresh.peers[best])]
        memories = list(map(max, memories, firsts))
    return Result(
        case.name, case.work, case.target, ours.seconds / count, times, verdicts[best], *memories
    )
