"""`lebench clean`: free the encoders' features that no run still needs."""

from collections.abc import Iterable
from pathlib import Path

from lebench.commands.site import gigabytes
from lebench.data.store import Store
from lebench.errors import UserError
from lebench.experiments.freeing import claimants, free
from lebench.frontend.spec import FRAMES_FILE
from lebench.results.formats import Table, terminal

_PLACES = ("features", "dump/features", "*/dump/features", "egs/*/dump/features")


def _is_in_dump(directory: Path) -> bool:
    """Return whether a recipe made `directory`. What `lebench extract` wrote is the user's, and has a feats.scp."""
    return any(directory.parent.glob("sets/*/audio")) and not (directory / "feats.scp").exists()


def _stores_in(folder: Path) -> list[Store]:
    """Only those of encoders. Cepstra and filterbanks are small."""
    if not (homes := [home for place in _PLACES for home in folder.glob(place) if _is_in_dump(home)]):
        raise UserError(
            f"{folder} holds no stored features of a recipe: give a recipe, its dump, or a folder of recipes"
        )
    return [Store(path.parent) for home in homes for path in sorted(home.glob(f"*/{FRAMES_FILE}"))]


def clean(folders: Iterable[Path], everything: bool, dry_run: bool) -> None:
    rows, freed = [["Features", "Size", ""]], 0
    for store in (store for folder in folders for store in _stores_in(folder)):
        if not (size := sum(path.stat().st_size for path in store.files())):
            continue
        goes = (everything or not claimants(store)) if dry_run else free(store, even_if_claimed=everything)
        freed += size * goes
        needed_by = ", ".join(Path(each).name for each in claimants(store))
        outcome = ("would be freed" if dry_run else "freed") if goes else f"kept for {needed_by}"
        rows.append([store.folder.name, gigabytes(size), outcome])
    total = f"{gigabytes(freed)} {'would be' if dry_run else 'are'} freed."
    print(terminal(Table("", rows, [total])) if len(rows) > 1 else "No encoder's features are stored there.")
