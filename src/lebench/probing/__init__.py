"""Ranks encoders and their layers without training, by a regression from their frames to aligned phones."""

PROBE_MINUTES = 10
PROBE_FOLDER = "exp/probe"
