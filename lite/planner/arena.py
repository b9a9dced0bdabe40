"""Places buffers in one arena, so that those which are never alive together share memory."""

from bisect import bisect

from ..runtime.memory import CACHE_LINE
from .steps import Step
from .views import IN_ARENA, Buffer

# Only this many of the highest gaps are tried, so that a graph which leaves thousands is still planned quickly.
_GAPS_TRIED = 128


def aligned(size: int) -> int:
    return -(-size // CACHE_LINE) * CACHE_LINE


class _Gaps:
    """The free stretches of an arena that grows at its end."""

    def __init__(self) -> None:
        self.size = 0
        self._gaps: list[tuple[int, int]] = []

    def take(self, size: int) -> int:
        """The lowest place that fits, which keeps the part in use small and warm."""
        gaps = self._gaps
        for index in range(max(len(gaps) - _GAPS_TRIED, 0), len(gaps)):
            start, end = gaps[index]
            if end - start > size:
                gaps[index] = (start + size, end)
                return start
            if end - start == size or end == self.size:
                del gaps[index]
                break
        else:
            start = self.size
        self.size = max(self.size, start + size)
        return start

    def give_back(self, start: int, size: int) -> None:
        gaps, end = self._gaps, start + size
        index = bisect(gaps, (start, end))
        if index < len(gaps) and gaps[index][0] == end:
            end = gaps.pop(index)[1]
        if index and gaps[index - 1][1] == start:
            gaps[index - 1] = (gaps[index - 1][0], end)
        else:
            gaps.insert(index, (start, end))


def place_buffers(groups: list[list[Step]]) -> int:
    """Sets the position of each arena buffer that the steps use, and returns the arena's size.

    The steps of a group run interleaved, so all that any of them uses is alive throughout.
    """
    used: list[list[Buffer]] = []
    for time, group in enumerate(groups):
        buffers = []
        for step in group:
            for view in step.views:
                if view is not None and view.buffer.place == IN_ARENA and view.buffer.last != time:
                    view.buffer.last = time
                    buffers.append(view.buffer)
        used.append(buffers)

    gaps = _Gaps()
    for time, buffers in enumerate(used):
        for buffer in buffers:
            if buffer.first < 0:
                buffer.first, buffer.position = time, gaps.take(aligned(buffer.size))
        for buffer in buffers:
            if buffer.last == time:
                gaps.give_back(buffer.position, aligned(buffer.size))
    return gaps.size
