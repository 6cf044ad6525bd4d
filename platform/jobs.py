"""Opens or continues a run of any kind."""

import os
from collections.abc import Callable
from typing import Any

from seatune.errors import InputError
from seatune.platform.comparison import Comparison
from seatune.platform.folder import RunFolder
from seatune.platform.run import KINDS, Run, open_search
from seatune.platform.stream_run import Stream


def load(path: str | os.PathLike) -> Run | Comparison | Stream:
    """Opens a run folder, wherever it has been moved."""
    kinds: dict[str, Any] = {Comparison.kind: Comparison, Stream.kind: Stream}
    return kinds.get(RunFolder(path).manifest()["kind"], open_search)(path)


def resume(
    run: str | os.PathLike,
    *,
    trials: int | None = None,
    retry_failed: bool = False,
    objective: str | Callable[..., Any] | None = None,
    address: str | None = None,
    progress: bool = True,
) -> Run | Comparison | Stream:
    """Continues a search, a comparison or a stream after any stop.

    Args:
        trials: A new budget for a search, earlier trials included.
        retry_failed: Runs a search's failed trials again, once their cause is mended.
        objective: Needed if a search's objective was a callable, or if its file has moved.
    """
    folder = RunFolder(run)
    opened = load(run)
    if not isinstance(opened, Run) and (trials or retry_failed or objective):
        raise InputError(f"{KINDS[opened.kind]} resumes as it was begun; --trials and the like are for searches")
    if isinstance(opened, Stream):
        from seatune.platform.stream import resume_stream

        return resume_stream(folder, address, progress)
    if isinstance(opened, Comparison):
        from seatune.platform.compare import resume_comparison

        return resume_comparison(folder, address, progress)

    from seatune.platform.search import outcome, resume_search

    resume_search(
        folder, trials=trials, retry_failed=retry_failed, objective=objective, address=address, progress=progress
    )
    return outcome(folder)
