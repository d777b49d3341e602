"""The tensors of a conv1d decode case."""

from torch import Tensor

from lanecheck.data import Data, int32
from lanecheck.op import Arguments
from lanecheck.suites import conv1d_tensors
from lanecheck.suites.causal_conv1d_update.case import UpdateCase


def arguments(case: UpdateCase) -> Arguments:
    data = Data(case.seed)
    columns = case.width - 1 + (case.max_query_len - 1 if case.speculative else 0)
    history_starts = {case.slots[row]: case.history_start(row) for row in case.working_rows}
    x = in_form(case, conv1d_tensors.as_given(case, conv1d_tensors.token_rows(case, data)))
    call = {
        **conv1d_tensors.filter_arguments(case, data),
        "x": x,
        "conv_state": conv1d_tensors.cache(case, data, columns, history_starts),
        "conv_state_indices": conv1d_tensors.slot_table(case, case.slots),
    }
    if case.form == "ragged":
        call |= {"query_start_loc": int32(case.starts), "max_query_len": case.max_query_len}
    if case.speculative:
        call["num_accepted_tokens"] = int32(case.accepted)
    if case.out_buffer:
        call["out"] = data.poison(x.dtype, *x.shape)
    return call


def in_form(case: UpdateCase, rows: Tensor) -> Tensor:
    """[T, C] as the case's form of x."""
    if case.form == "fixed":
        return rows.unflatten(0, (len(case.lengths), -1)).transpose(1, 2)
    return rows


def as_rows(case: UpdateCase, x: Tensor) -> Tensor:
    """The case's form of x as [T, C]."""
    return x.transpose(1, 2).flatten(0, 1) if case.form == "fixed" else x
