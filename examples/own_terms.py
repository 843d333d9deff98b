"""Adds a reward, an observation, a randomiser and a world, and then runs one of the commands with them.

python examples/own_terms.py train [the arguments of python -m train.ppo]
python examples/own_terms.py eval --maps pillars [the arguments of python -m eval.suite]
python examples/own_terms.py video --maps pillars [the arguments of python -m eval.video]

Settings name these functions, but no stored file can import them. So resume, score and film such a run from here too.
"""

import sys

import eval.suite
import eval.video
import icarus_mj
import train.ppo
from randomization.streams import uniform

HEIGHT_M = 1.5


@icarus_mj.reward_term
def sinking(step: icarus_mj.Transition, cfg: icarus_mj.TaskConfig):
    """Metres of height lost: a tensor (N,)."""
    return (-step.vel_w[:, 2]).clamp(min=0) * step.dt_s


@icarus_mj.observation_term
def altitude(sensed: icarus_mj.Sensed, cfg: icarus_mj.TaskConfig):
    """The estimated height: a tensor (N, 1)."""
    return sensed.pos[:, 2:]


@icarus_mj.randomizer
def parcel(draws, keys):
    """One flight in four carries 200 g. `draws` has a row for each world that is being reset."""
    draws["dynamics.mass"] += 0.2 * (uniform(keys) < 0.25)


@icarus_mj.world
def pillars(rng):
    """A map as MJCF text. Bare geoms get new looks in each episode."""
    places = rng.uniform([3, -3], [12, 3], (10, 2))
    geoms = "".join(f'<geom type="cylinder" size="0.2 2" pos="{x} {y} 2"/>' for x, y in places)
    return f"""<mujoco>
      <custom><numeric name="time_limit" data="12"/></custom>
      <worldbody>
        <geom type="plane" size="50 50 1"/>{geoms}
        <site name="start" pos="0 0 {HEIGHT_M}"/>
        <site name="goal" pos="15 0 {HEIGHT_M}" size="0.5"/>
      </worldbody>
    </mujoco>"""


SETTINGS = [
    "task.rewards.sinking=-0.5",
    "task.observations=[velocity,up,rates,goal,last_action,altitude]",
    "randomizers=[parcel]",
    "world.mix.pillars=1",
]


def main(argv: list[str]) -> None:
    match argv:
        case ["train", *words]:
            train.ppo.main([*SETTINGS, *words])
        case ["eval", *words]:
            eval.suite.main(words)
        case ["video", *words]:
            eval.video.main(words)
        case _:
            sys.exit(__doc__)


if __name__ == "__main__":
    main(sys.argv[1:])
