"""A project's files, loaded one statement at a time."""

import importlib
import sys
import textwrap

import pytest
import torch

import lanecheck
from lanecheck.kernels.upstream.importing import KernelsOnly, StandIn

TOOLS = """
    import not_installed
    from made_up.platform import name, wave_size

    TILES = {}
    for size in (32, 64):
        TILES[size] = 4 * size
    TILES.update(none=0)

    def max(*values):
        return "the project's own"

    def tile():
        return TILES[wave_size()], name, max(1, 2)

    class Config:
        size: not_installed.Size = 4

    def needs_more():
        return not_installed.value
"""
KERNELS = """
    import triton
    import triton.language as tl
    from not_installed import anything

    STEP = tl.constexpr(3)

    @triton.jit
    def step(x):
        return x + STEP

    @triton.jit
    def kernel(x_ptr):
        anything = tl.load(x_ptr)
        tl.store(x_ptr, step(anything))
"""
FILES = {
    "__init__.py": "import not_installed\nfrom .tools import *\nfrom .kernels import kernel",
    "platform.py": "name = 'from the file'\ndef wave_size(): return 32",
    "tools.py": TOOLS,
    "kernels.py": KERNELS,
}


@pytest.fixture
def project(tmp_path, monkeypatch):
    for name, text in FILES.items():
        (tmp_path / name).write_text(textwrap.dedent(text))
    monkeypatch.setattr(sys, "meta_path", list(sys.meta_path))
    platform = StandIn("made_up.platform", wave_size=lambda: 64)
    KernelsOnly("made_up", tmp_path, real=[], overlays=[platform]).install()
    return importlib.import_module("made_up")


def test_a_function_gets_what_it_uses_and_an_overlays_answers_come_first(project):
    assert project.tile() == (256, "from the file", "the project's own")
    assert project.tools.TILES == {32: 128, 64: 256, "none": 0}


def test_a_kernel_gets_its_helpers_and_constants(project):
    x = torch.tensor([4], dtype=torch.int32)
    with lanecheck.emulate("mi210"):
        project.kernel[(1,)](x)
    assert x.item() == 7


def test_a_missing_package_is_named_each_time_and_is_not_the_kernels_fault(project):
    for _ in range(2):
        with pytest.raises(lanecheck.AdapterError, match=r"tools.py:2: .* 'not_installed'"):
            project.needs_more()


def test_a_class_does_not_load_what_only_its_annotations_name(project):
    assert project.Config.size == 4


def test_a_name_that_no_statement_defines_is_absent(project):
    assert not hasattr(project, "other")
