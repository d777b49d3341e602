"""Reads YAML as people type it.

Values stay text until the field's own parser reads them, so YAML never guesses a type.
"""

import codecs
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import yaml

from lanecheck.errors import InputError

MAX_FILE_BYTES = 64 * 1024

_BYTES_PER_UNIT = {"": 1, "b": 1, "bytes": 1, "k": 1024, "kb": 1024, "kib": 1024}
_GROUPED_DIGITS = re.compile(r"\d{1,3}([,_ ']\d{3})+")
_YES_AND_NO = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}


@dataclass(frozen=True)
class Field:
    """One `name: value` entry. Each reader raises an InputError that says where it stands."""

    path: Path
    name: str
    node: yaml.Node

    def error(self, cause: str) -> InputError:
        return InputError(f"{self.path}:{self.node.start_mark.line + 1}: {self.name}: {cause}")

    def text(self) -> str:
        if not isinstance(self.node, yaml.ScalarNode):
            raise self.error("expected one value, found a list or a mapping")
        text = " ".join(self.node.value.split())
        if not text:
            raise self.error("has no value")
        return text

    def texts(self) -> tuple[str, ...]:
        """A list of values. A single value is a list of one."""
        if not isinstance(self.node, yaml.SequenceNode):
            return (self.text(),)
        if not self.node.value:
            raise self.error("the list is empty")
        return tuple(Field(self.path, self.name, item).text() for item in self.node.value)

    def choice(self, allowed: Sequence[str]) -> str:
        if self.text().lower() not in allowed:
            raise self.error(f"expected one of {', '.join(allowed)}, found {self.text()!r}")
        return self.text().lower()

    def flag(self) -> bool:
        return _YES_AND_NO[self.choice(list(_YES_AND_NO))]

    def count(self) -> int:
        return self._positive_integer(self.text(), "a positive whole number")

    def size_in_bytes(self) -> int:
        """`65536`, `65,536` or `64 KiB`. As in GPU data sheets, a KB is 1,024 bytes."""
        expected = "a size such as 65536 or 64 KiB"
        text = self.text().lower()
        number = text.rstrip("abcdefghijklmnopqrstuvwxyz")
        unit = text.removeprefix(number)
        if unit not in _BYTES_PER_UNIT:
            raise self.error(f"expected {expected}, found {self.text()!r}")
        return self._positive_integer(number.strip(), expected) * _BYTES_PER_UNIT[unit]

    def _positive_integer(self, digits: str, expected: str) -> int:
        digits = digits.removesuffix(".0")
        if _GROUPED_DIGITS.fullmatch(digits):
            digits = re.sub(r"\D", "", digits)
        if not re.fullmatch(r"[0-9]{1,18}", digits) or int(digits) == 0:
            raise self.error(f"expected {expected}, found {self.text()!r}")
        return int(digits)


def read_fields(path: Path) -> dict[str, Field]:
    """The entries of a file that holds one mapping, by lower_case name."""
    root = _parse(path)
    if not isinstance(root, yaml.MappingNode):
        raise InputError(f"{path}: expected lines of the form `field: value`")
    fields: dict[str, Field] = {}
    for key, value in root.value:
        typed_name = Field(path, "field name", key).text()
        field = Field(path, re.sub(r"[ -]", "_", typed_name.lower()), value)
        if field.name in fields:
            raise field.error("is given twice")
        fields[field.name] = field
    return fields


def _parse(path: Path) -> yaml.Node | None:
    try:
        return yaml.compose(_read_text(path), Loader=yaml.BaseLoader)
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        cause = ", ".join(part for part in (error.context, error.problem) if part)
        raise InputError(f"{path}:{line}: not valid YAML: {cause}") from None
    except yaml.YAMLError as error:
        raise InputError(f"{path}: not valid YAML: {str(error).splitlines()[0]}") from None
    except RecursionError:
        raise InputError(f"{path}: not valid YAML: nested too deeply") from None


def _read_text(path: Path) -> str:
    try:
        with path.open("rb") as file:
            content = file.read(MAX_FILE_BYTES + 1)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    if len(content) > MAX_FILE_BYTES:
        raise InputError(f"{path}: larger than the limit of {MAX_FILE_BYTES:,} bytes")

    if content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        text = content.decode("utf-16", errors="replace")
    else:
        try:
            text = content.decode("utf-8-sig")
        except UnicodeDecodeError:
            text = content.decode("cp1252", errors="replace")
    # YAML takes neither of these for a space.
    return text.replace("\t", "  ").replace("\N{NO-BREAK SPACE}", " ")
