import resource

import numpy as np
import pytest
import torch

from icarus_mj import InputError, storage


@pytest.fixture
def saved(tmp_path):
    storage.save({"weights": torch.arange(64.0), "steps": 7}, tmp_path / "last.pt")
    return tmp_path / "last.pt"


def test_a_damaged_file_is_refused_or_reads_as_it_was_written(saved):
    whole, rng, refused = saved.read_bytes(), np.random.default_rng(0), 0
    for at in range(0, len(whole), 7):
        flipped = whole[:at] + bytes([whole[at] ^ 1 << rng.integers(8)]) + whole[at + 1 :]
        saved.write_bytes(flipped if at % 10 else whole[:at])
        try:
            content = storage.load(saved)
        except InputError as error:
            refused += 1
            assert "last.pt: damaged" in str(error)
        else:
            assert torch.equal(content["weights"], torch.arange(64.0)) and content["steps"] == 7
    assert refused > 50


def test_a_newer_file_is_refused(saved):
    storage.save({"format": storage.FORMAT + 1}, saved)
    with pytest.raises(InputError, match="upgrade icarus-mj"):
        storage.load(saved)


def test_a_full_disk_names_the_file_and_leaves_the_last_one_whole(saved):
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (1 << 16, limits[1]))
    try:
        with pytest.raises(OSError, match=r"/last\.pt"):
            storage.save({"weights": torch.zeros(1 << 16)}, saved)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert storage.load(saved)["steps"] == 7 and list(saved.parent.iterdir()) == [saved]
