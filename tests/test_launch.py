import os
import subprocess
import sys

import numpy as np
import pytest
import torch

from icarus_mj.launch import STAND_IN, local, per_item
from icarus_mj.tables import Table

INNER = np.dtype([("gain", "f8")], align=True)
BODY = np.dtype([("pos", "f4", (3,)), ("vel", "f4", (3,)), ("inner", INNER), ("awake", "?")], align=True)
NOTES = np.dtype([("seen", "f4", (4,))], align=True)


@per_item()
def fall(i, world, height, dt_s, down):
    (bodies, (floor, lifts)), notes = world, local(NOTES)
    notes.seen[i % 4] = bodies[i].pos[2] + dt_s * bodies[i].vel[2] * bodies[i].inner.gain
    bodies[i].awake = down
    height[i] = max(notes.seen[i % 4], floor) + lifts[i]


def check_fall(device):
    bodies, heights = Table.zeros(200, BODY, device), torch.full((201, 2), torch.inf, device=device)
    bodies["vel"][:, 2], bodies["inner"]["gain"][:] = -torch.arange(200, device=device), 2.0
    raised = bodies.numpy()[[7]]
    raised["pos"] = 100
    bodies.put(np.array([7]), raised)
    fall(device, 200, (bodies, (-150, np.arange(200) / 4)), heights[:, 1], np.float32(0.5), True)
    expected = np.maximum(100 * (np.arange(200) == 7) - np.arange(200), -150) + np.arange(200) / 4
    assert heights[:200, 1].tolist() == expected.tolist() and bodies["awake"].all()
    assert heights[200].isinf().all() and heights[:, 0].isinf().all()


def test_items_run_on_the_cpu():
    check_fall("cpu")


def test_items_compile_for_an_h100():
    pytest.importorskip("numba_cuda")
    check_fall(STAND_IN)
    (binary,) = fall.binaries.values()
    assert ".target sm_90" in binary.ptx and binary.cubin.startswith(b"\x7fELF")


def test_items_run_in_the_simulator():
    pytest.importorskip("numba_cuda")
    subprocess.run([sys.executable, __file__], env=os.environ | {"NUMBA_ENABLE_CUDASIM": "1"}, check=True)


@pytest.mark.gpu
def test_items_run_on_a_gpu_in_the_order_of_the_current_stream():
    check_fall("cuda")
    with torch.cuda.stream(torch.cuda.Stream()):
        check_fall("cuda")


def test_the_cpu_path_loads_neither_cuda_nor_torch():
    code = "import sys, icarus_mj.rendering.views, icarus_mj.physics.clearance, icarus_mj.launch\n"
    code += "print({'torch', 'numba.cuda'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


if __name__ == "__main__":
    check_fall(STAND_IN)
    assert not fall.binaries
