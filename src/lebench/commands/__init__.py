"""The subcommands of `lebench` that need more than a call to a lower package."""
