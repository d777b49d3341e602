"""Finds another project's package, and its version, without importing it."""

import ast
import contextlib
import hashlib
import importlib.metadata
import importlib.util
import re
import subprocess
from pathlib import Path
from typing import Any

from lanecheck import InputError

_GIT_DESCRIPTION = re.compile(r"v(\d[\w.]*)-(\d+)-(g[0-9a-f]+)(-dirty)?")


def find_package(name: str, path: Path | None, option: str, landmark: str) -> Path:
    """The package's own folder. `landmark` is something in it that a namesake would lack."""
    if path is not None:
        candidates = [path / name, path]
    elif spec := importlib.util.find_spec(name):
        candidates = list(map(Path, spec.submodule_search_locations or []))
    else:
        raise InputError(f"{name} is not installed; give --impl {option}=PATH for a checkout")
    for folder in candidates:
        if (folder / landmark).exists():
            return folder.absolute()
    if path is None:
        raise InputError(
            f"the installed {name} has no {landmark}, so it is another project's;"
            f" give --impl {option}=PATH for a checkout"
        )
    raise InputError(f"{path} holds no {name}/{landmark}")


def version_of(package: Path, *distributions: str) -> str:
    """Failing all else, a hash of the sources, which no range of versions holds."""
    return _from_git(package.parent) or _as_built(package, distributions) or _hash_of(package)


def constants_in(file: Path) -> dict[str, Any]:
    """The literals that a file assigns at its top level. Nothing of it is run."""
    constants: dict[str, Any] = {}
    for statement in ast.parse(file.read_bytes()).body if file.is_file() else []:
        if isinstance(statement, ast.Assign | ast.AnnAssign) and statement.value is not None:
            targets = statement.targets if isinstance(statement, ast.Assign) else [statement.target]
            with contextlib.suppress(ValueError, TypeError):
                value = ast.literal_eval(statement.value)
                constants |= {each.id: value for each in targets if isinstance(each, ast.Name)}
    return constants


def _from_git(checkout: Path) -> str | None:
    """`0.35.0+12.g4cc0dd4` is twelve commits past that release."""
    if not (checkout / ".git").exists():
        return None
    command = ["git", "describe", "--tags", "--long", "--dirty", "--match", "v[0-9]*"]
    try:
        described = subprocess.run(command, cwd=checkout, capture_output=True, text=True).stdout
    except OSError:
        return None
    if match := _GIT_DESCRIPTION.fullmatch(described.strip()):
        return f"{match[1]}+{match[2]}.{match[3]}{'.dirty' if match[4] else ''}"
    return None


def _as_built(package: Path, distributions: tuple[str, ...]) -> str | None:
    for file in ("_version.py", "__init__.py"):
        if isinstance(version := constants_in(package / file).get("__version__"), str):
            return version
    for name in distributions:
        for found in importlib.metadata.distributions(name=name, path=[str(package.parent)]):
            return found.version
    return None


def _hash_of(package: Path) -> str:
    digest = hashlib.sha256()
    for file in sorted(package.rglob("*.py")):
        digest.update(file.read_bytes())
    return f"sha256:{digest.hexdigest()[:12]}"
