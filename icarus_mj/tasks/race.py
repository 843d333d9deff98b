"""Pass every gate in order without a touch."""

import numpy as np
import torch
from torch import Tensor

from icarus_mj.errors import InputError
from icarus_mj.scene.worlds import Worlds
from icarus_mj.tasks.config import MAX_LOOK_AHEAD, TaskConfig
from icarus_mj.tasks.endings import inside
from icarus_mj.tasks.navigate import Ids, Navigate, Progress, Start
from randomization.streams import Keys, fork, uniform

# The columns of a gate's row. The normal is the first of its three axes.
CENTRE, AXES, HALF, ROUND, COLUMNS = slice(0, 3), slice(3, 12), slice(12, 14), 14, 15
RUN_OUT_M = 5.0  # between the imagined gates that follow the last, so that a policy need not know that it is the last
FLYING_START_M, FLYING_START_M_S = 0.5, 6.0  # how far past a gate, and the most speed


class Race(Navigate):
    def __init__(self, cfg: TaskConfig, worlds: Worlds, device: torch.device) -> None:
        super().__init__(cfg, worlds, device)
        self._gates = self._zeros(MAX_LOOK_AHEAD, COLUMNS)
        self._count, self._next = self._zeros().long(), self._zeros().long()
        self._rows, self._ahead = torch.arange(len(worlds), device=device), torch.arange(MAX_LOOK_AHEAD, device=device)

    def load(self, ids: Ids) -> None:
        super().load(ids)
        tracks = [self._worlds.scenes[i].gates for i in ids.tolist()]
        counts = np.array([len(track) for track in tracks])
        if (more := int(counts.max()) - self.passes.shape[1]) > 0:
            self._gates = torch.cat([self._gates, self._zeros(more, COLUMNS)], 1)
            self.passes = torch.cat([self.passes, self._zeros(more, 3) + torch.nan], 1)
        gates, places = np.concatenate(tracks, dtype=tracks[0].dtype), np.arange(self._gates.shape[1])
        rows = np.column_stack([gates["pos"], gates["axes"].reshape(-1, 9), gates["half"], gates["round"]])
        rows = rows[(counts.cumsum() - counts)[:, None] + np.minimum(places, counts[:, None] - 1)]
        rows[..., CENTRE] += RUN_OUT_M * np.maximum(places - counts[:, None] + 1, 0)[..., None] * rows[..., 3:6]
        self._gates[ids], self._count[ids] = (torch.from_numpy(each).to(self._device) for each in (rows, counts))
        self._next[ids], self.passes[ids] = 0, torch.nan

    def start(self, ids: Ids, keys: Keys, scattered: bool) -> Start:
        pos, yaw, vel = super().start(ids, keys, scattered)
        if scattered and self.cfg.flying_starts:
            chosen, place, pace = uniform(fork(keys, "flying"), 3).T
            for row in np.flatnonzero(chosen < self.cfg.flying_starts):
                gates = self._worlds.scenes[ids[row]].gates
                if behind := int(place[row] * len(gates)):
                    centre, normal = gates["pos"][behind - 1], gates["axes"][behind - 1, 0]
                    pos[row], yaw[row] = centre + FLYING_START_M * normal, np.arctan2(normal[1], normal[0])
                    vel[row], self._next[ids[row]] = pace[row] * FLYING_START_M_S * normal, behind
        return pos, yaw, vel

    def gates_ahead(self, ids: Ids | slice) -> Tensor:
        return self._gates[self._rows[ids, None], self._next[ids, None] + self._ahead, :6]

    def advance(self, path: Tensor, end_s: Tensor, dt_s: float) -> Progress:
        place = self._rows, self._next.clone()
        gate, substeps = self._gates[place], path.shape[1] - 1
        axes = gate[:, AXES].unflatten(1, (3, 3))
        local = (path - gate[:, None, CENTRE]) @ axes.mT
        crossed, substep = ((local[:, :-1, 0] < 0) & (local[:, 1:, 0] >= 0)).max(1)
        before = local[self._rows, substep]
        move = local[self._rows, substep + 1] - before
        share = -before[:, :1] / move[:, :1].clamp(min=1e-12)
        aside = before[:, 1:] + share * move[:, 1:]
        scaled = aside / gate[:, HALF]
        passed = crossed & (torch.where(gate[:, ROUND] > 0, scaled.norm(dim=1), scaled.abs().amax(1)) <= 1)
        within = inside(path[:, -1], self._bounds)
        if self.cfg.miss_m:
            within &= ~crossed | passed | (aside.norm(dim=1) > self.cfg.miss_m)

        length = move.norm(dim=1)
        time_s = end_s + ((substep + share[:, 0]) / substeps - 1) * dt_s
        record = torch.stack(
            [time_s, length * (substeps / dt_s), (move[:, 0] / length).clamp(max=1).acos().rad2deg()], 1
        )
        self.passes[place] = torch.where(passed[:, None], record, torch.nan)
        self._next += passed
        return Progress(gate[:, CENTRE], axes[:, 0], passed, self._next == self._count, within)

    def counters(self) -> dict[str, Tensor]:
        return {"next_gate": self._next, "passes": self.passes}

    def _require_suitable(self, world: int) -> None:
        if not len((scene := self._worlds.scenes[world]).gates):
            raise InputError(f'{scene.name}: a race needs sites named "gate_0", "gate_1" and so on')


TASKS: dict[str, type[Navigate]] = {"navigate": Navigate, "race": Race}
