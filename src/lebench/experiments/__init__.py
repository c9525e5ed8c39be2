"""What all systems share: a run's options, its sets, their features, and the rules of training."""
