"""Recipes that measure self-supervised speech encoders on French."""

from lebench.api import load_encoder, normalise, probe, score
from lebench.errors import UserError

__all__ = ["UserError", "load_encoder", "normalise", "probe", "score"]
