import mujoco
import numpy as np
import pytest

from icarus_mj import InputError, generate
from icarus_mj.episodes import Layouts
from icarus_mj.scene import generators
from icarus_mj.scene.config import WorldConfig
from icarus_mj.scene.generators import world

KEYS = np.arange(6, dtype=np.uint64)


@pytest.fixture(autouse=True)
def forget(monkeypatch):
    monkeypatch.setattr(generators, "_USERS", {})
    yield
    generators.NAMES[:] = generators.BUILT_IN


def text(x):
    sites = '<site name="start" pos="0 0 1"/><site name="goal" pos="9 0 1" size="0.5"/>'
    return f'<mujoco><worldbody><geom size="0.5" pos="{x} 0 1"/>{sites}</worldbody></mujoco>'


@pytest.mark.parametrize("form", [str, mujoco.MjSpec.from_string, mujoco.MjModel.from_xml_string])
def test_a_function_is_a_kind_of_world(form):
    @world
    def one_ball(rng, least=3):
        return form(text(rng.uniform(least, 6)))

    first, again = (Layouts(WorldConfig(mix={"one_ball": 1}), 0.19)(KEYS) for _ in range(2))
    places = [scene.geoms["pos"][0, 0] for scene in first]
    assert len(set(places)) == 6 and places == [scene.geoms["pos"][0, 0] for scene in again]
    assert first[0].name == "one_ball" and generate("one_ball", 1, least=6).geoms["pos"][0, 0] == 6


def test_it_may_return_a_scene():
    @world
    def tracks_of_mine(rng):
        return generate("track-easy", rng.integers(99), gates=2)

    (scene,) = Layouts(WorldConfig(mix={"tracks_of_mine": 1}), 0.19)(KEYS[:1])
    assert scene.name == "tracks_of_mine" and len(scene.gates) == 2


@pytest.mark.parametrize(("made", "message"), [(None, "not NoneType"), ("<mujoco>", "cannot read"), (text(0), "start")])
def test_mistakes_show_before_a_run(made, message):
    @world
    def faulty(rng):
        return made

    with pytest.raises(InputError, match=f"faulty: .*{message}"):
        Layouts(WorldConfig(mix={"faulty": 1}), 0.19)
    with pytest.raises(InputError, match="a name of its own"):
        world(lambda rng: made)
