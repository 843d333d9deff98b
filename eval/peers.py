"""The other MuJoCo renderers at their fastest: textures and direct light, no shadows, no anti-aliasing.

Run as `python -m eval.peers NAME MAP WIDTH HEIGHT`, it is one of the processes that `peer_rate` starts.
"""

import itertools
import os
import subprocess
import sys
from collections.abc import Callable
from contextlib import ExitStack

import mujoco
import numpy as np

from eval.timing import rate
from icarus_mj.errors import InputError

# Software OpenGL without a display. It is fastest with one process a core, each without threads of its own.
ENVIRONMENT = {"MUJOCO_GL": "osmesa", "LP_NUM_THREADS": "0"}
CAMERA, VIEWS, READY = "onboard", 32, "ready"


def peer_rate(name: str, path: str, width: int, height: int, cores: int) -> float:
    """Frames a second, summed over one process for each core."""
    command = [sys.executable, "-m", __name__, name, path, str(width), str(height)]
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE) | {"stderr": subprocess.STDOUT}
    with ExitStack() as stack:
        workers = [
            stack.enter_context(subprocess.Popen(command, text=True, env=os.environ | ENVIRONMENT, **pipes))  # type: ignore[call-overload]
            for _ in range(cores)
        ]
        for worker in workers:
            said = list(itertools.takewhile(lambda line: line.strip() != READY, worker.stdout))
            if said and said[-1].partition(":")[0].endswith("Error"):
                raise InputError(f"{name} cannot run ({said[-1].strip()}); {NEEDS}")
        for worker in workers:
            worker.stdin.close()  # the signal to start
        return sum(float(worker.stdout.readlines()[-1]) for worker in workers)


def add_camera(body: mujoco.MjsBody) -> None:
    body.add_camera(name=CAMERA, xyaxes=[0, -1, 0, 0, 0, 1], fovy=90)


def fastest_opengl(model: mujoco.MjModel, width: int, height: int) -> Callable[[mujoco.MjData], np.ndarray]:
    for setting, value in {"offsamples": 0, "shadowsize": 0, "numslices": 12, "numstacks": 6, "numquads": 1}.items():
        setattr(model.vis.quality, setting, value)
    renderer = mujoco.Renderer(model, height, width)
    renderer.scene.flags[[int(mujoco.mjtRndFlag.mjRND_SHADOW), int(mujoco.mjtRndFlag.mjRND_REFLECTION)]] = False

    def draw(data: mujoco.MjData) -> np.ndarray:
        renderer.update_scene(data, CAMERA)
        return renderer.render()

    return draw


def _opengl(model: mujoco.MjModel, places: np.ndarray, width: int, height: int) -> Callable[[], object]:
    states = [mujoco.MjData(model) for _ in places]
    for data, place in zip(states, places, strict=True):
        data.mocap_pos[-1] = place
        mujoco.mj_forward(model, data)
    draw = fastest_opengl(model, width, height)
    return lambda: [draw(data) for data in states]


def _warp(model: mujoco.MjModel, places: np.ndarray, width: int, height: int) -> Callable[[], object]:
    import mujoco_warp

    on_device, worlds = mujoco_warp.put_model(model), mujoco_warp.make_data(model, nworld=len(places))
    worlds.mocap_pos.numpy()[:, -1] = places
    mujoco_warp.fwd_kinematics(on_device, worlds)
    onboard = [camera == model.camera(CAMERA).id for camera in range(model.ncam)]
    context = mujoco_warp.create_render_context(
        model, len(places), (width, height), render_rgb=True, cam_active=onboard
    )
    mujoco_warp.refit_bvh(on_device, worlds, context)
    return lambda: mujoco_warp.render(on_device, worlds, context)


PEERS = {"opengl": _opengl, "warp": _warp}
NEEDS = "the peers need `pip install '.[bench]'` and OSMesa (libosmesa6 on Debian), or leave them out with --no-peers"


def _work(name: str, path: str, width: str, height: str) -> None:
    spec = mujoco.MjSpec.from_file(path)
    add_camera(spec.worldbody.add_body(mocap=True))
    model = spec.compile()
    draw = PEERS[name](
        model, np.linspace(model.site("start").pos, model.site("goal").pos, VIEWS), int(width), int(height)
    )
    draw()
    print(READY, flush=True)
    sys.stdin.read()
    print(rate(draw, VIEWS), flush=True)
    os._exit(0)  # nothing that a peer prints as it shuts down may follow the figure


if __name__ == "__main__":
    _work(*sys.argv[1:])
