"""Decides how threads share each step, and which stages run depth-first as a chain.

A stage joins the chain of the one stage that reads its output, when that output is too large to stay in the cache.
The output then shrinks to a ring of a few rows in each thread's scratch. kernels_c/runtime/chain.c plays the result.
"""

from collections.abc import Mapping

from .arena import aligned
from .builder import CODE_SLACK
from .steps import MAX_STAGES, SPLIT_PARTS, SPLIT_ROWS, Step
from .views import IN_ARENA, IN_SCRATCH, View

# The share of a chain's work that threads may do twice.
_MAX_OVERLAP = 0.06
# A chain that outgrows its cache is still better than a result this many times as large.
_RESULT_TO_CHAIN = 8


class _Chain:
    __slots__ = ("cache_bytes", "links", "overlap", "steps")

    def __init__(self, step: Step) -> None:
        self.steps = [step]
        self.links: list[tuple[Step, int, Step, int]] = []
        """The reader, which of its inputs, the writer, and the rows of the ring between them."""
        self.cache_bytes = step.weight_bytes + step.scratch
        self.overlap = 0.0
        """The work that is done twice where one thread's rows end and the next one's begin."""


def _choose_split(step: Step, threads: int, tuning: Mapping[str, int]) -> None:
    if step.work < tuning["parallel_min_work"]:
        return
    step.split = SPLIT_PARTS
    if step.window is None:
        return
    batch, _, height, _ = step.out.shape
    source = step.views[1]
    assert source is not None

    def cost(pieces: int, bytes_read_by_all: int) -> float:
        return step.work * -(-pieces // threads) / pieces + bytes_read_by_all * tuning["work_per_shared_byte"]

    by_rows = cost(batch * -(-height // step.window.granule), step.weight_bytes)
    if by_rows <= cost(step.channel_slices, source.nbytes):
        step.split = SPLIT_ROWS


def _ring_bytes(image: View, rows: int) -> int:
    return rows * image.strides[2] * image.itemsize + CODE_SLACK * (image.itemsize == 1)


def _try_to_join(chain: _Chain, reader: Step, which: int, feeder: _Chain, threads: int, limit: int) -> bool:
    writer = feeder.steps[-1]
    assert reader.window is not None and writer.window is not None
    extent, stride = (reader.window.extent, reader.window.stride) if which == 0 else (1, 1)
    ring = (reader.band - 1) * stride + extent + writer.window.granule - 1
    batch, _, height, _ = writer.out.shape
    cache_bytes = chain.cache_bytes + feeder.cache_bytes + _ring_bytes(writer.out, ring)
    limit = max(limit, writer.out.nbytes // _RESULT_TO_CHAIN)
    if not extent or ring >= height or cache_bytes > limit or len(chain.steps) + len(feeder.steps) > MAX_STAGES:
        return False
    if threads > 1:
        feeder_work = sum([step.work for step in feeder.steps])
        shared_rows = max(extent - stride, 0) + writer.window.granule - 1
        overlap = chain.overlap + feeder.overlap + feeder_work * shared_rows / (batch * height)
        if overlap * (threads - 1) > _MAX_OVERLAP * (feeder_work + reader.work):
            return False
        chain.overlap = overlap
    chain.steps[:0] = feeder.steps
    chain.links += [*feeder.links, (reader, which, writer, ring)]
    chain.cache_bytes = cache_bytes
    return True


def _settle(chain: _Chain, threads: int) -> int:
    """Moves a chain's intermediate results into rings, and returns the scratch that it needs."""
    steps = chain.steps
    scratch = aligned(max([step.scratch for step in steps]))
    for reader, which, writer, ring in chain.links:
        writer.rings = (ring, *writer.rings[1:])
        rings, feeders = list(reader.rings), list(reader.feeders)
        rings[which + 1], feeders[which] = ring, steps.index(writer)
        reader.rings, reader.feeders = rings, feeders
        buffer = writer.out.buffer
        buffer.place, buffer.position = IN_SCRATCH, scratch
        scratch += aligned(_ring_bytes(writer.out, ring))
    for position, step in enumerate(steps):
        step.stages = len(steps) - position
    if threads > 1:
        steps[0].split = SPLIT_ROWS
    return scratch


def _ring_writer(view: View | None, min_bytes: int) -> Step | None:
    """The stage that writes all of a view, if the view is large and has one reader."""
    if view is None or view.buffer.size < min_bytes or view.buffer.uses != 2 or view.buffer.place != IN_ARENA:
        return None
    writer = view.buffer.writer
    return writer if writer is not None and view.offset == 0 and view.same_as(writer.out) else None


def schedule(steps: list[Step], threads: int, tuning: Mapping[str, int]) -> tuple[list[list[Step]], int]:
    """Gives the groups of steps in running order, and the bytes of scratch that a thread needs."""
    # Among small steps, moving data between the cores' caches costs more than the second core saves.
    if threads > 1 and sum([step.work for step in steps]) < len(steps) * tuning["parallel_mean_work"]:
        threads = 1
    chains: dict[Step, _Chain | None] = {}
    min_bytes, limit, band_pixels = tuning["chain_min_bytes"], tuning["chain_cache_bytes"], tuning["band_pixels"]
    for step in steps:
        if threads > 1:
            _choose_split(step, threads, tuning)
        chain = None
        if step.window is not None:
            granule = step.window.granule
            step.stages = 1
            step.band = -(-band_pixels * min(granule, 2) // step.out.shape[3]) * granule
            for which in (0, 1):
                writer = _ring_writer(step.views[which + 1], min_bytes)
                if writer is not None and SPLIT_PARTS not in (step.split, writer.split):
                    chain = chain or _Chain(step)
                    if _try_to_join(chain, step, which, chains[writer] or _Chain(writer), threads, limit):
                        del chains[writer]
        chains[step] = chain if chain and chain.links else None
    needs = [_settle(chain, threads) if chain else step.scratch for step, chain in chains.items()]
    return [chain.steps if chain else [step] for step, chain in chains.items()], aligned(max(needs, default=0))
