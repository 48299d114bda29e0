"""How an operator turns the samples of a ring into a digit, once in NumPy and once in GLSL."""

import re
from collections.abc import Callable
from functools import cache
from typing import Any, Literal, NamedTuple, Protocol

from numpy.typing import NDArray

Values = NDArray[Any]


class Neighbourhood(Protocol):
    """What a rule sees at every pixel. In GLSL (`code.glsl`) the names are in capitals.

    Samples are measured from the centre, in units of one weight, and in NumPy their first axis
    runs round the ring. In GLSL that zero is called CENTRE, and must be written out. Sums start
    from the first sample, so that a flat ring gives exactly zero.
    """

    @property
    def points(self) -> int: ...

    @property
    def sample(self) -> Values: ...

    @property
    def first(self) -> Values:
        """Sample 0."""

    @property
    def total(self) -> Values:
        """The sum of `sample - first` round the ring."""

    @property
    def inner(self) -> Values:
        """The sample at the same angle on the code's inner ring."""

    @property
    def later(self) -> Values:
        """The sample that is the code's `shift` further round."""

    @property
    def threshold(self) -> Values:
        """The least difference that meets the code's threshold."""

    @property
    def mean_magnitude(self) -> Values:
        """The mean of |sample| over the image."""

    @property
    def pixel(self) -> Values:
        """The centre's own value."""

    @property
    def mean_pixel(self) -> Values:
        """The mean of `pixel` over the image."""

    @property
    def variance_level(self) -> Values:
        """How many cuts the ring's variance has reached; in a code map, the variance itself."""


#: The quantities that need a measure of the whole image first.
Statistic = Literal["mean_magnitude", "mean_pixel", "variance_level"]
_STATISTICS: tuple[Statistic, ...] = "mean_magnitude", "mean_pixel", "variance_level"


class Rule(NamedTuple):
    """With `pattern`, bit n is a comparison `a >= b` at sample n. Otherwise it is the digit."""

    numpy: Callable[[Neighbourhood], Values]
    glsl: str
    #: What the loupe says that it compares with; it may show {centre}, {mean}, {level},
    #: {variance} and {threshold}.
    against: str
    pattern: bool = True

    def uses(self, quantity: str) -> bool:
        return bool(re.search(rf"\b{quantity.upper()}\b", self.glsl))

    @property
    def statistic(self) -> Statistic | None:
        return _statistic(self)


@cache
def _statistic(rule: Rule) -> Statistic | None:
    return next((name for name in _STATISTICS if rule.uses(name)), None)
