"""The job of `lebench selftest`. It makes its own speech and encoders, so it needs no network."""
