"""Lets one worker compile a Triton kernel while the others that need it wait.

Triton asks its cache manager for a group of files, compiles if there is none, and stores the
group. It lets users replace the manager, but does not promise that order. If the order changes,
turns are only held for longer, up to the end of the call.
"""

import contextlib
from collections.abc import Iterator
from pathlib import Path

from lanecheck.cache import turn_at


@contextlib.contextmanager
def compiling_in_turns() -> Iterator[None]:
    from triton import knobs
    from triton.runtime.cache import FileCacheManager

    if knobs.cache.manager_class is not None:  # the user's own
        yield
        return
    turn = contextlib.ExitStack()

    class Manager(FileCacheManager):
        def get_group(self, filename: str) -> dict[str, str] | None:
            turn.close()  # of a compile that failed
            if (group := super().get_group(filename)) is None:
                turn.enter_context(turn_at(Path(self.cache_dir, filename)))
                if group := super().get_group(filename):
                    turn.close()
            return group

        def put_group(self, filename: str, group: dict[str, str]) -> str:
            with turn:
                return super().put_group(filename, group)

    knobs.cache.manager_class = Manager
    try:
        with turn:
            yield
    finally:
        del knobs.cache.manager_class
