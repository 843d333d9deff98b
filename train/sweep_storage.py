"""The database that holds a sweep's study: opening it, and telling of its faults without its password."""

import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import unquote

import optuna
from optuna.exceptions import ExperimentalWarning, StorageInternalError
from sqlalchemy import URL
from sqlalchemy.exc import SQLAlchemyError

from icarus_mj.errors import InputError
from train import sweep_folder

BEAT_S, SILENCE_S = 15, 120  # between a worker's signs of life; without one, before its run is taken over
STORAGE_ERRORS = (SQLAlchemyError, StorageInternalError)


@contextmanager
def connected(out: Path, storage: str | None) -> Iterator[optuna.storages.RDBStorage]:
    """`storage` is a URL or a file. What goes wrong with it in the block is told in one line, without a password."""
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    url = storage or str(out / sweep_folder.DATABASE)
    if "://" not in url:
        url = URL.create("sqlite", database=str(Path(url).expanduser())).render_as_string()
    options = {"connect_args": {"timeout": 60}} if url.startswith("sqlite") else {"pool_pre_ping": True}
    template = url.replace("{", "{{").replace("}", "}}")  # Optuna formats it
    with sweep_folder.lock(out), quiet():  # two workers cannot make the tables at once
        try:
            database = optuna.storages.RDBStorage(template, options, heartbeat_interval=BEAT_S, grace_period=SILENCE_S)
        except Exception as error:  # each driver has its own
            raise _refusal(error, url) from None
    try:
        yield database
    except STORAGE_ERRORS as error:
        raise _refusal(error, url) from None
    finally:
        database.engine.dispose()


def _refusal(error: BaseException, url: str) -> InputError:
    """A password with a bare @ or / is misread as a host or a path, and so may come back in pieces."""
    while error.__cause__:
        error = error.__cause__
    rest = url.partition("://")[2]
    password = rest.rpartition("@")[0].partition(":")[2] if "@" in rest else rest.partition(":")[2]
    private = f"{password} {' '.join(re.findall('=([^&;]*)', rest.partition('?')[2]))}"
    text = str(error)
    for piece in sorted(set(re.findall(r"[^\W_]+", f"{private} {unquote(private)}")), key=len, reverse=True):
        text = re.sub(rf"(?<![^\W_]){piece}(?![^\W_])", "***", text, flags=re.IGNORECASE)
    return InputError(f"cannot use the sweep's storage: {text}")


@contextmanager
def quiet() -> Iterator[None]:
    """Optuna calls these features experimental, and expects to send the heartbeats itself."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ExperimentalWarning)
        warnings.filterwarnings("ignore", "Heartbeat of storage")
        yield
