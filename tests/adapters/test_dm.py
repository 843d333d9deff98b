import unittest

import numpy as np
import pytest

pytest.importorskip("dm_env")
from dm_env.test_utils import EnvironmentTestMixin

from icarus_mj.adapters.dm import IcarusDmEnv


class Contract(EnvironmentTestMixin):
    def make_object_under_test(self):
        return IcarusDmEnv(self.task, seed=0, quality="fast", camera={"width": 16, "height": 16})

    def make_action_sequence(self):
        """Falls until an episode ends, and goes a little further."""
        fall = np.float32([0, 0, 0, -1] if self.task == "race" else [0, 0, -1, 0])
        while not self.environment.env.episode[0]:
            yield fall
        yield from [fall] * 3


class TestCorridor(Contract, unittest.TestCase):
    task = "corridor"


class TestForest(Contract, unittest.TestCase):
    task = "forest"


class TestWarehouse(Contract, unittest.TestCase):
    task = "warehouse"


class TestSpheres(Contract, unittest.TestCase):
    task = "spheres"


class TestRace(Contract, unittest.TestCase):
    task = "race"


@pytest.mark.parametrize(("action", "discount"), [([0, 0, 0, 0], 1.0), ([0, 0, -1, 0], 0.0)])
def test_only_a_time_out_keeps_its_discount(brief_map, action, discount):
    env = IcarusDmEnv(seed=0, images=False, **brief_map)
    while not (step := env.step(action)).last():
        pass
    assert step.discount == discount
