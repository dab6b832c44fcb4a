"""Derives the math library's polynomials and constants, and writes cl/math/coefficients.h.

Needs mpmath. Run it from anywhere: `python3 crates/builtins/coefficients.py`.
"""

import textwrap
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import mpmath as mp

mp.mp.prec = 320

Real = Any  # mpmath's numbers have no type information.
Function = Callable[[Real], Real]

GRID = 600


@dataclass(frozen=True)
class Precision:
    bits: int
    suffix: str

    def round(self, x: Real, mode: str = "n") -> Real:
        return mp.fadd(x, 0, prec=self.bits, rounding=mode)

    def literal(self, x: Real) -> str:
        digits, exponent = float(x).hex().split("p")
        return f"{digits.rstrip('0').rstrip('.')}p{exponent}{self.suffix}"


SINGLE, DOUBLE = Precision(24, "f"), Precision(53, "")

# A double whose low word is zero fits in an instruction of the GPU. Any other takes two more instructions to load.
IMMEDIATE = Precision(21, "")


@dataclass(frozen=True)
class Fit:
    """A polynomial for `target`, whose error times `weight` is the relative error of the function that uses it."""

    name: str
    use: str
    target: Function
    weight: Function
    low: Real
    high: Real
    degree: int
    spare: float = 0.3
    """The ulp that may be given up to make high coefficients immediate."""


def alternating_peaks(errors: list[Real], count: int) -> list[int]:
    """The places of the `count` greatest errors that alternate in sign."""
    peaks: list[int] = []
    for i, error in enumerate(errors):
        if not peaks or (error > 0) != (errors[peaks[-1]] > 0):
            peaks.append(i)
        elif abs(error) > abs(errors[peaks[-1]]):
            peaks[-1] = i
    while len(peaks) > count:
        peaks.pop(0 if abs(errors[peaks[0]]) < abs(errors[peaks[-1]]) else -1)
    return peaks


def solve(fit: Fit, precision: Precision) -> tuple[list[Real], Real]:
    """The coefficients from the constant term up, and their greatest error in ulp."""
    middle, radius = (mp.mpf(fit.high) + fit.low) / 2, (mp.mpf(fit.high) - fit.low) / 2
    xs = [middle - radius * mp.cospi((i + mp.mpf(0.5)) / GRID) for i in range(GRID)]
    targets, weights = [fit.target(x) for x in xs], [abs(fit.weight(x)) for x in xs]
    size = fit.degree + 1

    def errors(coefficients: list[Real]) -> list[Real]:
        descending = coefficients[::-1]
        return [(mp.polyval(descending, x) - y) * w for x, y, w in zip(xs, targets, weights, strict=True)]

    # Remez's exchange, on the grid.
    peaks = [(GRID - 1) * i // size for i in range(size + 1)]
    for _ in range(40):
        rows = [[xs[i] ** k for k in range(size)] + [(-1) ** row / weights[i]] for row, i in enumerate(peaks)]
        coefficients = list(mp.lu_solve(rows, [targets[i] for i in peaks]))[:size]
        previous, peaks = peaks, alternating_peaks(errors(coefficients), size + 1)
        if peaks == previous:
            break

    moments = [mp.fsum(x**k * w**2 for x, w in zip(xs, weights, strict=True)) for k in range(2 * size)]

    def rounded(first_short: int) -> tuple[list[Real], Real]:
        """Rounds one coefficient at a time. The others that are left make up for it, by least squares."""
        result, left = list(coefficients), [*range(first_short, size), *range(first_short)]
        while left:
            k = left.pop(0)
            lost = result[k] - (IMMEDIATE if k >= first_short else precision).round(result[k])
            result[k] -= lost
            if left:
                gram = [[moments[i + j] for j in left] for i in left]
                for i, change in zip(left, mp.lu_solve(gram, [lost * moments[k + i] for i in left]), strict=True):
                    result[i] += change
        return result, max(map(abs, errors(result))) * 2**precision.bits

    best = rounded(size)
    if precision == DOUBLE:
        allowed = best[1] + fit.spare
        for first_short in reversed(range(size)):
            if (trial := rounded(first_short))[1] <= allowed:
                best = trial
            elif trial[1] > 100 * allowed:
                break
    return best


def odd(name: str, f: Function, limit: Real, degree: int) -> Fit:
    def target(z: Real) -> Real:
        return (f(mp.sqrt(z)) / mp.sqrt(z) - 1) / z

    def weight(z: Real) -> Real:
        return z * mp.sqrt(z) / f(mp.sqrt(z))

    return Fit(name, f"{f.__name__}(x) = x + x^3 P(x^2)", target, weight, 0, mp.mpf(limit) ** 2, degree)


def stirling_factor(u: Real) -> Real:
    x = 1 / u
    return mp.exp(mp.loggamma(x) + x - (x - 0.5) * mp.log(x))


def erfc_factor(t: Real) -> Real:
    x = 3 * (1 + t) / (1 - t)
    return mp.erfc(x) * mp.exp(x * x) * (x + 3)


def log2_tail(z: Real) -> Real:
    s = mp.sqrt(z)
    return 2 / mp.ln2 * (mp.atanh(s) - s - s**3 / 3) / s**5


def fits(precision: Precision) -> Iterator[Fit]:
    single = precision == SINGLE

    def pick(for_single: Real, for_double: Real) -> Real:
        return for_single if single else for_double

    # The ranges after a reduction are a little wider than in theory, because the quotient is rounded.
    eighth, quarter = mp.pi / 4 + pick(0.006, 0.0002), mp.pi / 2 + pick(0.02, 0.0001)

    # fmt: off
    yield Fit("exp2", "2^x = 1 + x P(x)",
              lambda x: (2**x - 1) / x, lambda x: x / 2**x, -0.5007, 0.5008, pick(5, 10), spare=0.8)
    yield Fit("expm1", "expm1(x) = x + x^2 P(x)",
              lambda x: (mp.expm1(x) - x) / x**2, lambda x: x**2 / mp.expm1(x), -0.411, 0.412, pick(5, 10))
    if single:
        yield Fit("log", "log(1 + x) = x + x^2 P(x)",
                  lambda x: (mp.log1p(x) - x) / x**2, lambda x: x**2 / mp.log1p(x), -0.25, 0.5, 7)
    else:
        yield Fit("log", "2 atanh(s) = 2 s + s^3 P(s^2)",
                  lambda z: 2 * (mp.atanh(mp.sqrt(z)) / mp.sqrt(z) - 1) / z, lambda z: z / 2, 0, 0.04, 6)
    yield Fit("log2_tail", "2 atanh(s) / log(2) = 2 (s + s^3 / 3) / log(2) + s^5 P(s^2)",
              log2_tail, lambda z: z * z * mp.ln2 / 2, 0, 0.0295, pick(1, 6), spare=0.001)

    yield odd("sin_wide", mp.sin, quarter, pick(3, 7))
    yield odd("sin", mp.sin, eighth, pick(2, 5))
    yield Fit("cos", "cos(x) = 1 + x^2 P(x^2)",
              lambda z: (mp.cos(mp.sqrt(z)) - 1) / z, lambda z: z / mp.cos(mp.sqrt(z)), 0, eighth**2, pick(3, 5))
    yield odd("tan", mp.tan, eighth, pick(5, 13))
    yield odd("asin", mp.asin, 0.57, pick(4, 12))
    yield odd("atan", mp.atan, 1, pick(7, 18))
    yield odd("sinh", mp.sinh, 2, pick(4, 8))
    yield odd("tanh", mp.tanh, 0.6, pick(4, 10))

    if single:
        yield Fit("erf", "erf(x) = x + x P(x^2)",
                  lambda z: mp.erf(mp.sqrt(z)) / mp.sqrt(z) - 1, lambda z: mp.sqrt(z) / mp.erf(mp.sqrt(z)), 0, 1, 6)
        yield Fit("erf_tail", "erf(1 + x) = 1 - 2^P(x)",
                  lambda x: mp.log(mp.erfc(1 + x), 2), lambda x: mp.ln2 * mp.erfc(1 + x) / mp.erf(1 + x), 0, 3, 5)
    else:
        yield Fit("erf", "erf(x) = -expm1(x P(x))",
                  lambda x: mp.log(mp.erfc(x)) / x, lambda x: x * mp.erfc(x) / mp.erf(x), 0, 6, 22, spare=1.5)
    last = pick(10.5, 27.5)
    yield Fit("erfc", "erfc(x) = exp(-x^2) P((x - 3) / (x + 3)) / (x + 3)",
              erfc_factor, lambda t: 1 / erfc_factor(t), -1, (last - 3) / (last + 3), pick(9, 21))

    yield Fit("lgamma", "lgamma(2 + x) = x P(x)",
              lambda x: mp.loggamma(2 + x) / x, lambda x: x / mp.loggamma(2 + x), -0.5, 0.5001, pick(8, 18))
    yield Fit("stirling", "gamma(x) = x^(x - 1/2) exp(-x) P(1 / x)",
              stirling_factor, lambda u: 1 / stirling_factor(u), 0, 0.125, pick(3, 9))
    # fmt: on


def split_constant(
    name: str, value: Real, parts: int, precision: Precision, first: Precision | None = None
) -> Iterator[str]:
    """A sum of parts. Each is rounded down, so that all are positive and keep the signs of zeros and infinities."""
    for suffix in ["HIGH", "LOW", "LOWEST"][:parts]:
        part = (first if first and suffix == "HIGH" else precision).round(value, "d")
        value -= part
        yield f"#define {name}_{suffix} {precision.literal(part)}"


def factor_constant(name: str, value: Real, precision: Precision) -> Iterator[str]:
    """A product of two factors, which a fused operation takes with more bits than one constant has."""
    firsts = (precision.round(mp.sqrt(1 + mp.mpf(step) / 4096)) for step in range(4096))
    first = min(firsts, key=lambda x: abs(x * precision.round(value / x) - value))
    yield f"#define {name}_FACTORS {precision.literal(first)}, {precision.literal(precision.round(value / first))}"


def section(precision: Precision) -> Iterator[str]:
    yield from split_constant("PI", +mp.pi, 3, precision)
    yield from split_constant("LN2", +mp.ln2, 2, precision)
    yield from split_constant("LOG2_E", 1 / mp.ln2, 2, precision)
    # Exponentials need only a few more bits than they have, so the GPU can take the first part as an immediate.
    short = IMMEDIATE if precision == DOUBLE else precision
    yield from split_constant("SHORT_LOG2_E", 1 / mp.ln2, 2, precision, short)
    yield from split_constant("LOG2_10", mp.log(10, 2), 2, precision)
    yield from split_constant("LOG2_CUBIC", 2 / mp.ln2 / 3, 2, precision)
    yield from factor_constant("PI", +mp.pi, precision)
    yield from factor_constant("HALF_PI", mp.pi / 2, precision)
    yield f"#define LOG10_2 {precision.literal(precision.round(mp.log10(2)))}"
    for fit in fits(precision):
        coefficients, ulp = solve(fit, precision)
        yield ""
        yield f"// {fit.use}"
        yield f"// P on [{float(fit.low):.4g}, {float(fit.high):.4g}] adds at most {float(ulp):.2g} ulp."
        literals = ", ".join(map(precision.literal, coefficients))
        yield from textwrap.wrap(
            f"POLYNOMIAL({fit.name}, {literals})", 120, subsequent_indent=" " * 11, break_on_hyphens=False
        )


def two_over_pi(words: int) -> Iterator[str]:
    with mp.workprec(64 * words + 64):
        bits = int(mp.ldexp(2 / mp.pi, 64 * (words - 1)))
    literals = [f"0x{bits >> 64 * i & (2**64 - 1):016x}," for i in reversed(range(words))]
    yield "// 2 / pi in words of 64 bits, with the binary point after the first."
    yield "static constant ulong TWO_OVER_PI[] = {"
    yield from ("    " + " ".join(literals[i : i + 4]) for i in range(0, words, 4))
    yield "};"


def main() -> None:
    lines = ["// Written by coefficients.py. Change that, and run it again.", "#pragma once", "", "#if SINGLE"]
    lines += [*section(SINGLE), "#else", *section(DOUBLE), "", *two_over_pi(20), "#endif", ""]
    (Path(__file__).parent / "cl/math/coefficients.h").write_text("\n".join(lines))


if __name__ == "__main__":
    main()
