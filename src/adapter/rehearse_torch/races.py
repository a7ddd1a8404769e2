"""Finds two uses of a tensor, one of them a write, that nothing orders. Vector clocks move as work is enqueued."""

import collections
from collections.abc import Callable
from typing import NamedTuple

from .regions import Region, conflict
from .transport import HOST, MAIN

Clock = dict[int, int]  # for each stream, how many of its uses are known to have finished


class Use(NamedTuple):
    tick: int
    name: str
    source: str


def _merge(into: Clock, other: Clock) -> None:
    for stream, tick in other.items():
        if tick > into.get(stream, 0):
            into[stream] = tick


def _describe(use: Use, region: Region, stream: int) -> str:
    where = "the host" if stream == HOST else "the default stream" if stream == MAIN else "another stream"
    return f"{use.name} at {use.source} {'writes' if region.is_written else 'reads'} it on {where}"


class RaceDetector:
    def __init__(self, report: Callable[[str, str], None]) -> None:
        self._report = report
        self._streams: dict[int, Clock] = collections.defaultdict(dict)
        self._communicators: dict[int, Clock] = collections.defaultdict(dict)
        self._host = self._streams[HOST]  # all that is enqueued comes after what the host has seen finish
        self._reported: set[tuple[str, str]] = set()

    def snapshot(self, stream: int) -> Clock:
        return dict(self._streams[stream])

    def wait(self, stream: int, clock: Clock) -> None:
        _merge(self._streams[stream], clock)

    def synchronize(self, stream: int | None) -> None:
        for clock in self._streams.values() if stream is None else [self._streams[stream]]:
            _merge(self._host, clock)

    def communicate(self, communicator: int, stream: int, regions: list[Region], name: str, source: str) -> None:
        """A communicator's calls run in order, even on different streams."""
        self.wait(stream, self._communicators[communicator])
        self.use(stream, regions, name, source)
        self._communicators[communicator] = self.snapshot(stream)

    def use(self, stream: int, regions: list[Region], name: str, source: str) -> None:
        clock = self._streams[stream]
        use = Use(clock.get(stream, 0) + 1, name, source)
        for region in regions:
            accesses: dict[int, dict[Region, Use]] = region.allocation.accesses or {}
            for other in [other for other in accesses if other != stream]:
                known = max(clock.get(other, 0), self._host.get(other, 0))
                for earlier_region, earlier in reversed(accesses[other].items()):
                    if earlier.tick <= known:
                        break
                    if (earlier.source, source) not in self._reported and conflict(earlier_region, region):
                        self._reported.add((earlier.source, source))
                        uses = f"{_describe(earlier, earlier_region, other)}, and {_describe(use, region, stream)}"
                        self._report(f"nothing orders two uses of a tensor: {uses}", source)
        if stream != HOST:
            clock[stream] = use.tick
            for region in regions:
                if region.allocation.accesses is None:
                    region.allocation.accesses = {}
                uses_by_age = region.allocation.accesses.setdefault(stream, {})
                key = region._replace(allocation=None)  # type: ignore[arg-type]  # a circle would keep it alive
                uses_by_age.pop(key, None)
                uses_by_age[key] = use
