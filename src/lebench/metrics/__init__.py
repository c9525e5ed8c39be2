"""The metrics. Each is one module, from which scores, intervals, `compare` and the report follow."""
