"""Contact sheets of worlds."""

import dataclasses
import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw

from eval.sheet_config import SheetConfig
from icarus_mj.config import load_config
from icarus_mj.episodes import Layouts
from icarus_mj.errors import InputError
from icarus_mj.rendering.renderer import Renderer
from icarus_mj.rendering.wardrobe import dressed
from icarus_mj.scene.generators import NAMES
from icarus_mj.scene.mjcf_out import save_map
from icarus_mj.scene.scene import Scene
from icarus_mj.scene.worlds import Worlds
from randomization.streams import episode_keys

SPLIT = "train"  # the sheet shows what training sees
COLUMNS, GAP, CAPTION = 6, 4, 16  # the last two in pixels
MAX_PIXELS = 80_000_000


class Sheet:
    """Reads and checks all its input when it is made, so that bad input leaves no files."""

    def __init__(self, names: Sequence[str] | None, count: int, seed: int, overrides: Sequence[str]) -> None:
        for setting in overrides:
            if re.match(r"world\.(kind|difficulty|mix)\b", setting):
                raise InputError(f"{setting} applies only to training; use --maps")
        self._cfg = cfg = load_config(SheetConfig, overrides=overrides)
        names = list(dict.fromkeys(names or NAMES))
        if len(names) * count * cfg.camera.width * cfg.camera.height > MAX_PIXELS:
            raise InputError(f"the sheet would have over {MAX_PIXELS} pixels; lower --count or the camera's size")
        keys = [episode_keys(seed, f"sheet/{name}", np.arange(count), 0) for name in names]
        self.scenes: list[Scene] = []
        for name, own in zip(names, keys, strict=True):
            self.scenes += Layouts(dataclasses.replace(cfg.world, mix={name: 1.0}))(own)
        self._keys, self._seed = np.concatenate(keys), seed
        self._renderer = Renderer(Worlds.of(self.scenes), "photo", cfg.looks, cfg.imaging, SPLIT, seed)

    def write(self, folder: Path) -> None:
        camera, ids, worlds = self._cfg.camera, np.arange(len(self.scenes)), self._renderer.worlds
        motion = np.zeros((len(ids), 13))
        motion[:, :3], motion[:, 3], motion[:, 6] = (
            worlds.start,
            np.cos(worlds.start_yaw / 2),
            np.sin(worlds.start_yaw / 2),
        )
        self._renderer.dress(ids, self._keys)
        across, down = camera.width + GAP, camera.height + CAPTION + GAP
        sheet = Image.new("RGB", (min(len(ids), COLUMNS) * across + GAP, -(-len(ids) // COLUMNS) * down + GAP), "white")
        for i, scene in enumerate(self.scenes):
            name, left, top = f"{i:02d}-{Path(scene.name).stem}", GAP + i % COLUMNS * across, GAP + i // COLUMNS * down
            save_map(dressed(scene, self._cfg.looks, SPLIT, self._keys[i], self._seed), folder / f"{name}.xml")
            view = self._renderer.draw(camera, ids[i : i + 1], motion[i : i + 1], segmentation=False).rgb[0]
            sheet.paste(Image.fromarray(view), (left, top))
            ImageDraw.Draw(sheet).text((left, top + camera.height + 2), name, "black")
        sheet.save(folder / "sheet.png")
