"""Put the pinned conda-forge programs in a prefix. Run by install.sh, on the system's python3."""

import asyncio
import os
import sys
from pathlib import Path

import rattler

PINS = Path(__file__).parent / "pins"
CUDA = "12.9"


def read_pins(name: str) -> list[str]:
    lines = (PINS / name).read_text(encoding="utf-8").splitlines()
    return [line for line in lines if line and not line.startswith("#")]


async def install(prefix: str, *pins: str) -> None:
    # A login node has no driver to detect, so say which CUDA the compute nodes run.
    overrides = rattler.VirtualPackageOverrides(cuda=rattler.Override.string(CUDA))
    records = await rattler.solve(
        ["conda-forge"],
        [pin for name in pins for pin in read_pins(name)],
        constraints=read_pins("conda-constraints.txt"),
        virtual_packages=rattler.VirtualPackage.detect(overrides),
    )
    await rattler.install(records, prefix, show_progress=sys.stderr.isatty())


if __name__ == "__main__":
    asyncio.run(install(*sys.argv[1:]))
    # rattler's worker threads can abort the interpreter while it shuts down.
    os._exit(0)
