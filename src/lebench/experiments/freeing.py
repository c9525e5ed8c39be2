"""Freeing an encoder's stored features. A run claims them until it is scored, and what nobody claims can go."""

from pathlib import Path

from lebench.data.store import Store
from lebench.jobs import fingerprint
from lebench.jobs.atomic import write_text

_CLAIMS = "needed_by"
_WAS_FREED = ".freed"


def _claim_file(store: Store, experiment: Path) -> Path:
    return store.folder / _CLAIMS / fingerprint.of_value(str(experiment.resolve()))


def claim(store: Store, experiment: Path) -> None:
    if not _claim_file(store, experiment).exists():
        with store.filling():
            write_text(_claim_file(store, experiment), str(experiment.resolve()))


def release(store: Store, experiment: Path) -> None:
    _claim_file(store, experiment).unlink(missing_ok=True)


def claimants(store: Store) -> list[str]:
    return sorted(path.read_text(encoding="utf-8") for path in store.folder.glob(f"{_CLAIMS}/[!.]*"))


def was_freed(store: Store) -> bool:
    return (store.folder / _WAS_FREED).exists()


def free(store: Store, even_if_claimed: bool = False) -> bool:
    """Delete the archives, unless a run needs them. Returns whether they are gone."""
    with store.filling():
        if claimants(store) and not even_if_claimed:
            return False
        write_text(store.folder / _WAS_FREED, "")
        for path in (*store.files(), *store.folder.glob(f"{_CLAIMS}/*")):
            path.unlink(missing_ok=True)
    return True
