"""How a comparison is timed."""

import time
from collections.abc import Callable
from dataclasses import dataclass

ROUNDS = 3
SHORTEST_TIMING = 0.1  # seconds; quicker work is repeated
REST = 0.1  # seconds, for the last runner's threads to stop spinning
HOPELESS = 1.5  # a peer this much slower than another runs no more rounds


@dataclass
class Race:
    tepal: Callable[[], object]
    peers: dict[str, Callable[[], object]]  # a name may have a variant in brackets
    per: int = 1  # the times are divided by this


def run(race):
    """Tepal's best time, and the name and best time of the fastest peer.

    Each runner warms up once, and then they take turns.
    """
    runners = {"Tepal": race.tepal, **race.peers}
    best, repeats = {}, {}
    for name, runner in runners.items():
        runner()
        best[name] = _time(runner, 1)
        repeats[name] = max(1, int(SHORTEST_TIMING / best[name]))
    for done in range(ROUNDS - 1):
        leader = min(best[name] for name in race.peers)
        for name, runner in runners.items():
            unsettled = done == 0 and repeats[name] > 1
            if name == "Tepal" or unsettled or best[name] < HOPELESS * leader:
                best[name] = min(best[name], _time(runner, repeats[name]))
    peer = min(race.peers, key=best.get)
    return best["Tepal"] / race.per, peer.partition(" (")[0], best[peer] / race.per


def _time(runner, repeats):
    time.sleep(REST)
    start = time.perf_counter()
    for _ in range(repeats):
        runner()
    return (time.perf_counter() - start) / repeats


def duration(seconds):
    unit, scale = ("s", 1) if seconds >= 1 else ("ms", 1e3) if seconds >= 1e-3 else ("µs", 1e6)
    return f"{seconds * scale:.3g} {unit}"
