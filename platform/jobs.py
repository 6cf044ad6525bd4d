"""Opens or continues a run of any kind."""

import os
from collections.abc import Callable, Sequence
from typing import Any

from seatune.errors import InputError
from seatune.platform.comparison import Comparison
from seatune.platform.folder import RunFolder
from seatune.platform.launch import Launch
from seatune.platform.run import KINDS, OpenedRun, Run, open_search
from seatune.platform.stream_run import Stream


def load(path: str | os.PathLike) -> Run | Comparison | Stream:
    """Opens a run folder, wherever it has been moved."""
    kinds: dict[str, Any] = {Comparison.kind: Comparison, Stream.kind: Stream}
    return kinds.get(RunFolder(path).manifest()["kind"], open_search)(path)


def distinct_names(runs: Sequence[OpenedRun]) -> list[str]:
    """Their folders' names, numbered where two are alike."""
    names = [run.path.name for run in runs]
    return [name if names.count(name) == 1 else f"{name} ({place})" for place, name in enumerate(names, 1)]


def resume(
    run: str | os.PathLike,
    *,
    trials: int | None = None,
    retry_failed: bool = False,
    objective: str | Callable[..., Any] | None = None,
    address: str | None = None,
    mirror: str | os.PathLike | None = None,
    out: str | os.PathLike | None = None,
    progress: bool = True,
) -> Run | Comparison | Stream:
    """Continues a search, a comparison or a stream after any stop.

    Args:
        run: Its folder, or the URI of its mirror.
        trials: A new budget for a search, earlier trials included.
        retry_failed: Runs a search's failed trials again, once their cause is mended.
        objective: Needed if a search's objective was a callable, or if its file has moved.
        mirror: By default the run's mirror so far, if it has one; "off" for none.
        out: A new folder for a run that comes from its mirror.
    """
    from seatune.platform.reporting import reported

    if "://" in os.fspath(run):
        from seatune.platform.mirror import restore

        run, mirror = restore(os.fspath(run), out).path, mirror or run
    elif out:
        raise InputError("--out is for a run that comes from its mirror; a folder is resumed where it is")
    folder, opened, launch = RunFolder(run), load(run), Launch(address, mirror, progress)
    if not isinstance(opened, Run) and (trials or retry_failed or objective):
        raise InputError(f"{KINDS[opened.kind]} resumes as it was begun; --trials and the like are for searches")
    if isinstance(opened, Stream):
        from seatune.platform.stream import resume_stream

        resume_stream(folder, launch)
        return reported(opened)
    if isinstance(opened, Comparison):
        from seatune.platform.compare import resume_comparison

        resume_comparison(folder, launch)
        return reported(opened)

    from seatune.platform.conclusion import outcome
    from seatune.platform.search import resume_search

    resume_search(folder, launch, trials=trials, retry_failed=retry_failed, objective=objective)
    return outcome(folder)
