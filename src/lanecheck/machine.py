"""Finds out what this machine has, in another process: pytest's must never touch the GPU."""

import importlib.metadata
import importlib.util
import platform
import subprocess
from concurrent.futures.process import BrokenProcessPool
from dataclasses import dataclass
from pathlib import Path

import torch

import lanecheck
from lanecheck.errors import InputError
from lanecheck.implementations import Source
from lanecheck.processes import in_a_child


@dataclass(frozen=True)
class Card:
    name: str
    arch: str
    driver: str | None = None


@dataclass(frozen=True)
class Machine:
    card: Card | None
    versions: dict[str, str]


def probe() -> Machine:
    if importlib.util.find_spec("triton") is None:
        raise InputError(
            "Triton is not installed. A GPU build of torch brings its own;"
            " beside a CPU build, install lanecheck's `triton` extra."
        )
    try:
        return in_a_child(_look_around)
    except (BrokenProcessPool, RuntimeError) as error:
        raise InputError(f"asking torch about the GPU failed: {error}") from None


def version_of(source: Source) -> str:
    """Raises InputError if the implementation is not there."""
    try:
        return in_a_child(source.version) if source.imports_for_its_version else source.version()
    except Exception as error:
        cause = error if isinstance(error, InputError) else repr(error)
        raise InputError(f"{source.name}: {cause}") from None


def _look_around() -> Machine:
    import triton

    if triton.knobs.runtime.interpret:
        raise InputError("unset TRITON_INTERPRET: the interpreter's results say nothing of a card")
    versions = {
        "lanecheck": lanecheck.__version__,
        "python": platform.python_version(),
        "torch": str(torch.__version__),
        "triton": triton.__version__,
        "hypothesis": importlib.metadata.version("hypothesis"),
    }
    return Machine(visible_card(), versions)


def visible_card() -> Card | None:
    if not torch.cuda.is_available():
        return None
    properties = torch.cuda.get_device_properties(0)
    # The vendor first: gfx90a reports compute capability 9.0, as an H100 does.
    if torch.version.hip is not None:
        return Card(properties.name, properties.gcnArchName.partition(":")[0], _amd_driver())
    return Card(properties.name, f"sm_{properties.major}{properties.minor}", _nvidia_driver())


def _amd_driver() -> str | None:
    version_file = Path("/sys/module/amdgpu/version")  # the kernel's own driver has none
    return version_file.read_text().strip() if version_file.exists() else None


def _nvidia_driver() -> str | None:
    query = ["nvidia-smi", "--query-gpu=driver_version", "--format=csv,noheader"]
    try:
        return subprocess.check_output(query, text=True, timeout=30).partition("\n")[0]
    except (OSError, subprocess.SubprocessError):
        return None
