"""The limits on size, which docs/configuration.md states."""

import numpy as np
import pytest

from icarus_mj import Env, EnvConfig, InputError, config, generate, load_config, load_map, render, sheets
from icarus_mj.env_config import MAX_ENVS
from icarus_mj.paths import ROOT
from icarus_mj.rendering.config import MAX_IMAGE_SIDE
from icarus_mj.scene import mjcf_in, scene
from randomization.materials import folders
from train.config import MAX_POLICY_IMAGE_SIDE


def test_the_manual_states_the_limits_of_the_code():
    rows = (ROOT / "docs/configuration.md").read_text(encoding="utf-8").partition("## Limits")[2].splitlines()
    for name, limit in {
        "Worlds": MAX_ENVS,
        "Geoms": mjcf_in.MAX_GEOMS,
        "Triangles": mjcf_in.MAX_TRIANGLES,
        "Lights": scene.MAX_LIGHTS,
        "Gates": scene.MAX_GATES,
        "An image's side": MAX_IMAGE_SIDE,
        "An image's side, to train": MAX_POLICY_IMAGE_SIDE,
        "Textures": folders.MAX_TEXTURES,
        "Nesting": config.MAX_DEPTH,
        "A config or track file": config.MAX_FILE_BYTES >> 20,
        "A CSV file": sheets.MAX_BYTES >> 30,
    }.items():
        assert any(row.startswith(f"| {name} | {limit:,} ") for row in rows), name


def test_a_map_past_a_limit_is_refused_with_its_count(write_map, monkeypatch):
    monkeypatch.setattr(mjcf_in, "MAX_GEOMS", 2)
    with pytest.raises(InputError, match="3 geoms; the limit is 2"):
        load_map(write_map('<geom size="1"/>' * 3))
    field = '<asset><hfield name="h" nrow="1600" ncol="1600" size="1 1 1 1"/></asset>'
    with pytest.raises(InputError, match="5,120,000 triangles"):
        load_map(write_map('<geom type="hfield" hfield="h"/>', field))


def test_views_that_cannot_fit_in_memory_are_refused_with_the_estimate():
    with pytest.raises(InputError, match=r"at least 11,264\.5 GiB of memory.* for views"):
        Env(load_config(EnvConfig, {"num_envs": 65_536, "camera": {"width": 4096, "height": 4096}}))
    with pytest.raises(InputError, match="GiB of memory"):
        render(generate("corridor-easy"), np.zeros((65_536, 3)), np.ones((65_536, 4)), 4096, 4096)
