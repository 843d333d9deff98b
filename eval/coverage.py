"""Simulates suites whose true rates are known, and counts how often the 95% intervals hold the truth."""

import itertools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import brentq
from scipy.special import expit

from eval.stats import difference_interval, rate_interval
from icarus_mj.cli import Parser, whole_number
from icarus_mj.errors import one_line_errors

RATES = (0.002, 0.02, 0.2, 0.5, 0.8, 0.95, 0.99, 0.998)
SHAPES = ((1, 20, 50), (1, 40, 25), (1, 200, 5), (3, 40, 25), (5, 200, 5))  # runs, maps, episodes
MAP_SPREADS = (0.0, 1.0, 4.0)
RUN_SPREAD = 0.5
RIVAL_GAP, RIVAL_SPREAD = 0.5, 0.5  # a rival is so much worse, and has so much luck of its own on each map


class World(NamedTuple):
    """The log-odds of success are a constant, plus a normal draw for each map and for each run."""

    rate: float
    shape: tuple[int, int, int]
    map_spread: float
    run_spread: float


class Coverage(NamedTuple):
    rate: float  # the share of intervals on the rate that held the truth
    difference: float  # and of those on the difference from a rival
    binomial: float  # and of those that take the episodes as independent
    width: float  # the mean, of those on the rate


def simulate(world: World, trials: int, seed: int = 0) -> Coverage:
    rng, (runs, maps, _) = np.random.default_rng(seed), world.shape
    spread = float(np.hypot(world.map_spread, world.run_spread))
    centre = brentq(lambda centre: _true_rate(centre, spread) - world.rate, -50, 50)
    gap = world.rate - _true_rate(centre - RIVAL_GAP, float(np.hypot(spread, RIVAL_SPREAD)))

    def flown(by_map: NDArray[np.float64]) -> NDArray[np.bool_]:
        return rng.random(world.shape) < expit(by_map + world.run_spread * rng.normal(size=(runs, 1, 1)))

    results = []
    for _ in range(trials):
        by_map = centre + world.map_spread * rng.normal(size=(maps, 1))
        ours, theirs = flown(by_map), flown(by_map - RIVAL_GAP + RIVAL_SPREAD * rng.normal(size=(maps, 1)))
        intervals = rate_interval(ours), difference_interval(ours, theirs), rate_interval(ours.reshape(1, 1, -1))
        truths = world.rate, gap, world.rate
        held = [low <= truth <= high for (low, high), truth in zip(intervals, truths, strict=True)]
        results.append([*held, intervals[0][1] - intervals[0][0]])
    return Coverage(*np.mean(results, 0).tolist())


def _true_rate(centre: float, spread: float) -> float:
    points = np.linspace(-9, 9, 2001)
    return float(np.average(expit(centre + spread * points), weights=np.exp(-(points**2) / 2)))


def main(argv: Sequence[str] | None = None) -> None:
    parser = Parser(prog="python -m eval.coverage", description=__doc__)
    parser.add_argument("--trials", type=whole_number(1, 1_000_000), default=1000, help="of each row (default: 1000)")
    parser.add_argument("--seed", type=whole_number(0, 2**63 - 1), default=0)
    with one_line_errors():
        args = parser.parse_args(argv)
    print("runs  maps  episodes  map spread  true rate | covered %: rate  difference  binomial | width %")
    found = []
    for number, (shape, spread, rate) in enumerate(itertools.product(SHAPES, MAP_SPREADS, RATES)):
        found.append(simulate(World(rate, shape, spread, RUN_SPREAD * (shape[0] > 1)), args.trials, args.seed + number))
        figures = "{:17.1f} {:11.1f} {:9.1f} {:9.1f}".format(*np.multiply(100, found[-1]))
        print("{:4} {:5} {:9}".format(*shape), f"{spread:11g} {rate:10g}", figures, flush=True)
    print("least: rate {:.1%}, difference {:.1%}, binomial {:.1%}".format(*np.min(found, 0)))


if __name__ == "__main__":
    main()
