"""Clearance by MuJoCo's own collision detection, between the vehicle's MJCF and a world's."""

import math
from collections.abc import Iterable
from weakref import WeakKeyDictionary

import mujoco
import numpy as np
from numpy.typing import NDArray

from icarus_mj.plain.export import exported, undressed
from icarus_mj.scene.mjcf_custom import read_paths
from icarus_mj.scene.scene import Scene
from icarus_mj.scene.worlds import Worlds
from icarus_mj.vehicle.airframe import Airframe
from icarus_mj.vehicle.mjcf import BODY, vehicle_spec

MARGINS_M = (0.5, 2.0, 8.0, 64.0)  # MuJoCo lists contacts within a margin, which is widened until it lists one
SKIN_M = 1e-6  # a flex's radius
_MESH = mujoco.mjtGeom.mjGEOM_MESH


class Movers:
    """Plays the paths that a model's numerics give its mocap bodies, as `move_bodies` does, at many times at once."""

    def __init__(self, model: mujoco.MjModel) -> None:
        self._count, self._paths = model.nmocap, []
        for body, (offsets, key_s, phase_s) in read_paths(model).items():
            loop = model.body_pos[body] + np.concatenate([offsets, offsets[-2:0:-1], offsets[:1]])
            self._paths.append((model.body_mocapid[body], loop, key_s, phase_s))

    def at(self, times_s: NDArray[np.float64]) -> NDArray[np.float64]:
        """(times, nmocap, 3)"""
        places = np.zeros((len(times_s), self._count, 3))
        for mocap, loop, key_s, phase_s in self._paths:
            played, share = np.divmod((times_s + phase_s) / key_s, 1.0)
            before = played.astype(int) % (len(loop) - 1)
            places[:, mocap] = loop[before] + share[:, None] * (loop[before + 1] - loop[before])
        return places


class Arena:
    """One scene and the vehicle, in one plain `MjModel`."""

    def __init__(self, scene: Scene, airframe: Airframe) -> None:
        spec = exported(undressed(scene))
        _list_pairs_with_the_vehicle_alone(spec)
        vehicle = vehicle_spec(airframe)
        spec.option.timestep = vehicle.option.timestep  # or attaching warns
        spec.worldbody.add_frame().attach_body(vehicle.body(BODY), "own/")
        hull = spec.geom("own/hull")
        hull.contype, hull.conaffinity, hull.margin = 1, 0, MARGINS_M[-1]
        self.model = model = spec.compile()
        self.data, self._movers = mujoco.MjData(model), Movers(model)
        self._margins = model.geom("own/hull").margin, model.body_margin[model.body(f"own/{BODY}").id :][:1]
        mujoco.mj_fwdKinematics(model, self.data)

    def clearance(self, path: NDArray[np.float64], times_s: NDArray[np.float64]) -> float:
        """The least distance from the vehicle's sphere, at the points (K, 3) and their times; negative in a touch."""
        if not np.isfinite(path).all():
            return math.inf
        poses = list(zip(path, self._movers.at(times_s), strict=True))
        for margin in MARGINS_M:
            if (least := self._least(poses, margin)) < margin:
                return least
        return math.inf

    def _least(self, poses: Iterable[tuple[np.ndarray, np.ndarray]], least: float) -> float:
        model, data, (of_geom, of_body) = self.model, self.data, self._margins
        for point, movers in poses:
            data.qpos[:3], data.mocap_pos, of_geom[0], of_body[0] = point, movers, max(least, 0.0), max(least, 0.0)
            mujoco.mj_kinematics(model, data)
            if model.nflex and model.nmocap:
                mujoco.mj_flex(model, data)
            mujoco.mj_collision(model, data)
            if data.ncon:
                least = min(least, data.contact.dist.min())
        return least


class Contacts:
    """Stands in for `swept_distance`, but looks only at a path's points: one for each physics step."""

    def __init__(self, airframe: Airframe) -> None:
        self._airframe = airframe
        self._arenas: WeakKeyDictionary[Scene, Arena] = WeakKeyDictionary()

    def __call__(
        self, worlds: Worlds, ids: NDArray[np.int64], paths: NDArray[np.float64], duration_s: float = 0.0
    ) -> NDArray[np.float32]:
        before_s, distance = np.linspace(0.0, duration_s, paths.shape[1])[::-1], np.empty(len(ids), np.float32)
        for row, world in enumerate(ids.tolist()):
            scene = worlds.scenes[world]
            if scene not in self._arenas:
                self._arenas[scene] = Arena(scene, self._airframe)
            distance[row] = self._arenas[scene].clearance(paths[row], worlds.time_s[world] - before_s)
        return distance + np.float32(self._airframe.radius)


def _list_pairs_with_the_vehicle_alone(spec: mujoco.MjSpec) -> None:
    """MuJoCo collides a mesh as its hull, but a rigid flex triangle by triangle. So each solid mesh gets one."""
    meshes = []
    for geom in spec.geoms:
        solid, geom.contype = geom.contype, 0
        if solid and geom.type == _MESH:
            geom.conaffinity = 0
            meshes.append(geom)
    model = spec.compile() if meshes else None
    for geom in meshes:
        assert model is not None
        placed, turn = model.geom(geom.id), np.empty(9)
        mesh = placed.dataid[0]
        mujoco.mju_quat2Mat(turn, placed.quat)
        vertices = model.mesh_vert[model.mesh_vertadr[mesh] :][: model.mesh_vertnum[mesh]]
        faces = model.mesh_face[model.mesh_faceadr[mesh] :][: model.mesh_facenum[mesh]]
        spec.add_flex(
            name=f"shell_{geom.id}",
            dim=2,
            radius=SKIN_M,
            vertbody=[geom.parent.name],
            vert=(vertices @ turn.reshape(3, 3).T + placed.pos).ravel().tolist(),
            elem=faces[(faces != np.roll(faces, 1, 1)).all(1)].ravel().tolist(),
            contype=0,
            conaffinity=1,
            selfcollide=mujoco.mjtFlexSelf.mjFLEXSELF_NONE,
        )
