"""What a `run.sh` calls: its options, its help and its steps."""
