from lanecheck.op import Op
from lanecheck.suites.turbo_set_rows import contract, inputs, strategy
from lanecheck.suites.turbo_set_rows.case import SetRowsCase

OP = Op(
    name="turbo_set_rows",
    case_type=SetRowsCase,
    axes=strategy.AXES,
    variants=strategy.VARIANTS,
    strategy=strategy.cases,
    situations=strategy.situations,
    pinned=strategy.PINNED,
    models=strategy.MODELS,
    arguments=inputs.arguments,
    expect=contract.expect,
    split=contract.split,
    split_is_exact=True,
    refusals=contract.REFUSALS,
)
