"""`python -m lebench`: the `lebench` command, for jobs that may not have it on PATH."""

import sys

from lebench.cli.main import main

sys.exit(main())
