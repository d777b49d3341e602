"""What ConvRot's mat-vec promises."""

from torch import Tensor

from lanecheck import rounding
from lanecheck.layouts import Layout
from lanecheck.op import RETURNED, Arguments, Expected, Refusal
from lanecheck.profiles import Profile
from lanecheck.reference.convrot import GROUP, convrot_matvec, convrot_rotate, decode
from lanecheck.suites.convrot_matvec.case import MatvecCase
from lanecheck.suites.rotations import rotation_bound

LAYOUTS = {"weights": Layout(dense=(1, 2), alignment=2)}


def expect(case: MatvecCase, arguments: Arguments, profile: Profile) -> list[Expected]:
    weights, x = arguments["weights"], arguments["x"]
    return [
        Expected(
            name=RETURNED,
            axes=("token", "output"),
            value=convrot_matvec(weights, x, case.kind),
            dtype=x.dtype,
            bound=_bound(decode(weights, case.kind), x),
        )
    ]


def _bound(z: Tensor, x: Tensor) -> Tensor:
    """Either operand may be the rotated one. Their elements' errors are independent."""
    from_rotating_x = rotation_bound(x, GROUP).square() @ z.square().T
    from_rotating_z = x.square() @ rotation_bound(z, GROUP).square().T
    terms = (convrot_rotate(x).abs() @ z.abs().T).maximum(x.abs() @ convrot_rotate(z).abs().T)
    from_summing = rounding.sum_roundoff(x.shape[1]) * terms
    return (from_rotating_x + from_rotating_z).sqrt() + from_summing


_CONTROL = MatvecCase(outputs=2, groups=2)
REFUSALS = {
    "half_a_group": Refusal(_CONTROL, lambda call: {"x": call["x"][:, : GROUP + GROUP // 2]}),
    "weights_of_another_width": Refusal(_CONTROL, lambda call: {"x": call["x"][:, :GROUP]}),
    "weights_of_another_kind": Refusal(_CONTROL, lambda call: {"kind": "q6_cr"}),
}
