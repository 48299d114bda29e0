"""The operator table. The parser, both executors, `validate`, the viewer and the docs read it.

To add an operator, add a row. It needs a function in `builders` only if its ring is unusual.
"""

from collections.abc import Callable
from typing import NamedTuple

from glbp_gl.descriptors import builders
from glbp_gl.descriptors.arguments import Given
from glbp_gl.descriptors.plan import Code, Ring, Term
from glbp_gl.descriptors.rules import Neighbourhood, Rule, Values
from glbp_gl.descriptors.user_code import RESTATED
from glbp_gl.errors import BackendError, DescriptorError

VAR_LEVELS_ALONE, VAR_LEVELS_JOINT = 128, 16  # as in Ojala, Pietikäinen and Mäenpää (2002)


class Operator(NamedTuple):
    name: str
    #: As the docs show them, and an example that `validate` runs.
    arguments: str
    example: str
    #: The viewer's control for each argument.
    controls: str
    #: A few words for the viewer, and the docs' definition of when bit n is 1.
    legend: str
    definition: str
    #: How the codes that carry its name are decided. None if it uses only other rows' rules.
    rule: Rule | None = None
    #: Its codes, which share one histogram; or else its terms, which have one each.
    build: Callable[[Given], list[Code] | list[Term]] = builders.on_a_circle
    #: The rule of those of its codes that are marked `second`.
    second: Rule | None = None

    @property
    def sample(self) -> str:
        """A descriptor that uses it."""
        return f"{self.name}:{self.example}".rstrip(":")


# fmt: off
_TABLE = (
    # Ojala, Pietikäinen and Mäenpää (2002), and the GPU paper's blocks
    Operator(
        "rlbp", "`P,R`", "8,1", "points radius",
        "ring against its centre", "sample n of the ring ≥ the centre",
        Rule(lambda at: at.sample >= 0, "SAMPLE >= CENTRE", "centre {centre}"),
    ),
    Operator(
        "lbp", "`3`, `5` or `7`", "3", "side",
        "square against its centre",
        "pixel n round the square's edge (8, 16 or 24 of them) ≥ the centre",
        build=lambda given: [Code("rlbp", given.square(), given.mapping)],
    ),
    Operator(
        "mblbp", "window side or `WxH`, multiples of 3", "9", "window",
        "blocks against the centre block",
        "the sum of block n of the 3×3 blocks ≥ the middle block's",
        build=lambda given: [Code("rlbp", given.blocks(), given.mapping)],
    ),
    Operator(
        "rmblbp", "`P,R,B`", "8,3,3", "points radius block",
        "ring of blocks against the centre block", "as `rlbp`, on the image of B×B box sums",
        build=builders.on_blocks,
    ),
    Operator(
        "elbp", "`P,Rx,Ry`", "8,2,1", "points radius height",
        "ellipse against its centre", "as `rlbp`, with radius Rx across and Ry down",
        build=builders.on_an_ellipse,
    ),
    Operator(
        "var", "`P,R`", "8,1", "points radius",
        "contrast round the ring", "not bits: the population variance of the ring",
        Rule(lambda at: at.variance_level, "VARIANCE_LEVEL", "variance {variance}", pattern=False),
        lambda given: [Code("var", given.circle(counted=True), levels=VAR_LEVELS_JOINT)],
    ),
    # Liu, Zhao, Long, Kuang and Fieguth (2012)
    Operator(
        "ni", "`P,R`", "8,1", "points radius",
        "ring against its own mean", "sample n ≥ the mean of the P samples",
        Rule(
            lambda at: (at.sample - at.first) * at.points >= at.total,
            "(SAMPLE - FIRST) * POINTS >= TOTAL", "ring mean {mean}",
        ),
    ),
    Operator(
        "rd", "`P,R[,δ=1]`", "8,2", "points radius step",
        "ring against an inner ring", "sample n ≥ the sample at the same angle on radius R−δ",
        Rule(lambda at: at.sample >= at.inner, "SAMPLE >= INNER", "the inner ring"),
        builders.radial,
    ),
    Operator(
        "ad", "`P,R[,δ=1]`", "8,1", "points radius step",
        "each sample against the next", "sample n ≥ sample n+δ",
        Rule(lambda at: at.sample >= at.later, "SAMPLE >= LATER", "a later sample"),
        builders.angular,
    ),
    Operator(
        "ci", "none", "", "",
        "pixel against the image's mean",
        "one bit: the centre ≥ the mean of the image, or of the mask",
        Rule(
            lambda at: at.pixel >= at.mean_pixel,
            "PIXEL >= MEAN_PIXEL", "image mean {level}", pattern=False,
        ),
        lambda given: [builders.centre_bit(Ring())],
    ),
    # Heikkilä, Pietikäinen and Schmid (2009)
    Operator(
        "cslbp", "`P,R[,T]`", "8,1", "points radius threshold",
        "each sample against its opposite",
        "sample n ≥ the opposite one, or with T, sample n > the opposite one + T; P/2 bits, never "
        "mapped",
        Rule(lambda at: at.sample >= at.later, "SAMPLE >= LATER", "the opposite sample"),
        builders.opposite,
        Rule(
            lambda at: at.sample - at.later >= at.threshold,
            "SAMPLE - LATER >= THRESHOLD", "the opposite sample + {threshold}",
        ),
    ),
    # Tan and Triggs (2010)
    Operator(
        "ltp", "`P,R,T`", "8,1,5", "points radius threshold",
        "ring well above, and well below, its centre",
        "two terms: sample n ≥ the centre + T, then sample n ≤ the centre − T",
        Rule(
            lambda at: at.sample >= at.threshold,
            "SAMPLE - CENTRE >= THRESHOLD", "centre {centre} + {threshold}",
        ),
        builders.ternary,
        Rule(
            lambda at: -at.sample >= at.threshold,
            "CENTRE - SAMPLE >= THRESHOLD", "centre {centre} - {threshold}, from below",
        ),
    ),
    # Guo, Zhang and Zhang (2010)
    Operator(
        "clbp_m", "`P,R`", "8,1", "points radius",
        "differences against their usual size",
        r"\|sample n − centre\| ≥ its mean over the counted pixels",
        Rule(
            lambda at: abs(at.sample) >= at.mean_magnitude,
            "ABSOLUTE(SAMPLE - CENTRE) >= MEAN_MAGNITUDE", "the mean difference from {centre}",
        ),
    ),
    Operator(
        "clbp", "`P,R`", "8,1", "points radius",
        "sign, magnitude and centre, jointly", "the same as `rlbp/clbp_m/ci`",
        build=builders.completed,
    ),
    # Liu, Long, Fieguth, Lao and Zhao (2014)
    Operator(
        "brint_s", "`P,R`, P a multiple of 8", "16,2.5", "points radius",
        "eight arcs against the centre",
        "the mean of arc n, which is P/8 samples in a row, ≥ the centre; 8 bits, always `ri`",
        build=builders.arc_signs,
    ),
    Operator(
        "brint_m", "`P,R`, P a multiple of 8", "16,2.5", "points radius",
        "eight arcs' differences against their mean",
        r"arc n's mean of \|sample − centre\| ≥ the whole ring's; 8 bits, always `ri`",
        build=builders.arc_magnitudes,
    ),
    Operator(
        "brint", "`P,R`, P a multiple of 8", "16,2.5", "points radius",
        "arcs' signs and magnitudes, with the centre",
        "two terms: `brint_s/ci`, then `brint_m/ci`, with the mean of the counted pixels; 144 bins",
        build=builders.arcs_with_centre,
    ),
    # Liu, Lao, Fieguth, Guo, Wang and Pietikäinen (2016)
    Operator(
        "mrelbp", "none", "", "",
        "medians at four scales",
        "`ni/rd/ci` with P = 8 at R = 2, 4, 6 and 8, each on its (R+1)² median image; 800 bins",
        build=builders.median_scales,
    ),
    # Zhao and Pietikäinen (2007)
    Operator(
        "top", "`P,R[,Rt=R]`", "8,1", "points radius time",
        "rings in space and in time",
        "three terms: `rlbp` in the XY, XT and YT planes of a [clip or volume](volumes.md)",
        build=builders.three_planes,
    ),
)
# fmt: on

OPERATORS = {operator.name: operator for operator in _TABLE}


def _without_a_twin(at: Neighbourhood) -> Values:
    raise BackendError(
        "your own operator is GLSL, so it needs OpenGL and cannot run on the numpy backend; "
        "`glbp doctor` shows what this machine has"
    )


_USERS_RULE = Rule(_without_a_twin, "", "your rule; centre {centre}")
_RESTATED_RULE = _USERS_RULE._replace(numpy=lambda at: at.sample >= 0)


def rule_of(code: Code) -> Rule:
    if code.user:
        return _RESTATED_RULE if code.user == RESTATED else _USERS_RULE
    operator = OPERATORS.get(code.kind)
    rule = operator and (operator.second if code.second else operator.rule)
    if not rule:
        raise DescriptorError(f"the operator {code.kind} has no rule that decides its bits")
    return rule
