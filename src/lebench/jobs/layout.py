"""Where the recipes and `utils/` are: in the checkout, or in the installed package."""

from pathlib import Path

_PACKAGE = Path(__file__).resolve().parents[1]
IS_CHECKOUT = not (_PACKAGE / "share").is_dir()
SHARE = _PACKAGE.parents[1] if IS_CHECKOUT else _PACKAGE / "share"
