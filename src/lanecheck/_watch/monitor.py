"""The launch monitor. Under every command, it turns the checks on and reports what they see."""

import contextlib
import functools
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import torch

from lanecheck._gpus.launch_counting import naming_launches
from lanecheck._virtual_gpu.compiler.hiding import hide_from_dynamo
from lanecheck._virtual_gpu.patching import Patches
from lanecheck._virtual_gpu.torch_private import unseen_by_dynamo
from lanecheck._watch import fill, offsets, through_ops
from lanecheck._watch.calls import Call
from lanecheck._watch.compare import Compare
from lanecheck._watch.journal import Launched
from lanecheck._watch.observing import Check, observing, report_stops
from lanecheck._watch.uninitialised import Uninitialised
from lanecheck._watch.watch import Watch, is_experimenting, setting
from lanecheck.cpp import Kernel
from lanecheck.declarations import Language
from lanecheck.emulator import call_under_way

if TYPE_CHECKING:
    from lanecheck._virtual_gpu import VirtualGpu


class Monitor(Patches):
    """Watches every launch within its block. Some faults are reported only as that ends."""

    def __init__(self, watch: Watch) -> None:
        super().__init__()
        self.watch = watch
        self.uninitialised = Uninitialised(watch)

    def __enter__(self) -> "Monitor":
        watch = self.watch
        checks = self._checks_that_replay()
        if watch.gpu:
            self._observe_the_emulator(checks)
        else:
            self._observe_the_real_gpu(checks)
        if watch.fill:
            fill.install(watch, self, self.uninitialised.on_filled)
        return self

    def _checks_that_replay(self) -> list[Check]:
        watch = self.watch
        checks: list[Check] = []
        if "offsets" in watch.checks and watch.gpu:
            checks.append(functools.partial(offsets.stretching, watch))
        elif "offsets" in watch.checks:
            watch.note("offsets was not run: on a real GPU, an overflow would end the process")
        if watch.other or (watch.gpu and not watch.has_a_reference):
            checks.append(Compare(watch).observe)
        return checks

    # ---- In the emulator ----

    def _observe_the_emulator(self, checks: list[Check]) -> None:
        gpu = self.watch.gpu
        assert gpu
        self._observe_the_streams(gpu)  # first, so that it guards no memory against the others
        self.set(gpu, on_stop=functools.partial(report_stops, self.watch))
        if self.uninitialised.is_on:
            doubts = self.uninitialised.doubts
            follow = functools.partial(through_ops.following, self.watch, doubts)
            self.enter_context(gpu.observing_ops(follow, doubts.needs_to_see))
        self.enter_context(observing(self.watch, checks, self.uninitialised))
        if checks:
            self._intercept_calls(_kept_by_its_launch)

    def _observe_the_streams(self, gpu: "VirtualGpu") -> None:
        from lanecheck._watch.torch_streams import TorchStreams  # late, since that builds the GPU

        streams = TorchStreams(self.watch, gpu)
        self.callback(streams.close)
        self.set(gpu, on_stream_call=streams.on_stream_call)
        self.enter_context(gpu.observing_ops(streams.observe_op))
        self.set(gpu.device, observers=[streams.observe_launch])

    # ---- On a real GPU ----

    def _observe_the_real_gpu(self, checks: list[Check]) -> None:
        def record(kernel: str) -> None:
            if not is_experimenting.get():
                self.watch.report(Launched(kernel))

        def make(call: Call) -> Any:
            with contextlib.ExitStack() as observing:
                if checks and torch.cuda.is_current_stream_capturing():
                    self.watch.note(f"compare cannot repeat {call.kernel} in a real CUDA graph")
                elif not is_experimenting.get():
                    for check in checks:
                        observing.enter_context(check(call, None))
                return call.make()

        hide_from_dynamo(self)
        self.enter_context(naming_launches(self.watch.language, record))
        self._intercept_calls(make)

    def _intercept_calls(self, make: Callable[[Call], Any]) -> None:
        watch = self.watch
        _intercept_cpp(self, make)
        if not (watch.checks or watch.other):
            return
        # Imported late, so that a C++ program does not load Triton.
        from lanecheck._util.triton_releases import why_unknown
        from lanecheck._watch import autotuning, configs, inductor_private, triton_private

        if reason := why_unknown():
            watch.note(f"no launch of Triton's was repeated: {reason}")
            return
        triton_private.intercept_kernels(self, make)
        inductor_private.intercept_kernels(self, make)
        if "configs" in watch.checks:
            autotuning.intercept(self, configs.Configs(watch).make)
        if not watch.gpu:
            autotuning.around_timed_runs(self, setting(is_experimenting, True))


def _intercept_cpp(patches: Patches, make: Callable[[Call], Any]) -> None:
    """`make` is to make each call of a `cpp.Kernel`."""
    own_launch = Kernel._launch

    @unseen_by_dynamo
    def launch(kernel: Kernel, geometry: Any, *arguments: Any) -> None:
        call = Call(
            kernel=kernel._unit.kernel,
            language=Language.CPP,
            source_file=str(kernel._unit.path),
            function=functools.partial(own_launch, kernel, geometry),
            positional={f"argument {i + 1}": value for i, value in enumerate(arguments)},
            keywords={},
        )
        make(call)

    patches.set(Kernel, _launch=launch)


def _kept_by_its_launch(call: Call) -> Any:
    with setting(call_under_way, call):
        return call.make()
