"""The tasks: what is learnt from a data directory, and by which metric it is scored."""
