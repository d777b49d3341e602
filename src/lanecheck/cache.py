"""What is built once and kept on disk, by its content. Any number of runs may share the folder."""

import contextlib
import fcntl
import hashlib
import os
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path


def cache_folder() -> Path:
    if chosen := os.environ.get("LANECHECK_CACHE_DIR"):
        return Path(chosen)
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "lanecheck"


def built_once(
    key: str, suffix: str, build: Callable[[Path], None], folder: Path | None = None
) -> Path:
    """The file or folder that `build` makes: here, in another process, or in an earlier run."""
    digest = hashlib.sha256(key.encode()).hexdigest()[:32]
    path = (folder or cache_folder()) / f"{digest}{suffix}"
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        with turn_at(path):
            if not path.exists():
                _build_aside(path, build)
    return path


@contextlib.contextmanager
def turn_at(path: Path) -> Iterator[None]:
    """Waits while another process builds that path. A process that dies gives up its turn.

    This only saves work. Where there are no locks both build, and the result is the same.
    """
    lock = path.with_name(f"{path.name}.turn")
    with contextlib.ExitStack() as stack:
        with contextlib.suppress(OSError):
            fcntl.flock(stack.enter_context(lock.open("a")), fcntl.LOCK_EX)
            stack.callback(lock.unlink, missing_ok=True)
        yield


def _build_aside(path: Path, build: Callable[[Path], None]) -> None:
    with tempfile.TemporaryDirectory(dir=path.parent) as scratch:
        build(Path(scratch) / path.name)
        try:
            os.replace(Path(scratch) / path.name, path)
        except OSError:
            if not path.is_dir():  # or another process was first with this folder
                raise
