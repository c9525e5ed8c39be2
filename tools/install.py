"""Build tools/env/ from the versions in tools/pins/. Runs on the system's python3, 3.10 or later."""

import argparse
import fcntl
import hashlib
import json
import os
import shlex
import shutil
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path

import torch_builds

TOOLS = Path(__file__).resolve().parent
ROOT = TOOLS.parent
ENV = TOOLS / "env"
PREVIOUS_ENV = TOOLS / "env.previous"  # the working environment, while its replacement is built
PINS = TOOLS / "pins"
STAMP = ENV / "installed"
EXTRAS_STAMP = ENV / "installed-extras"
# The user's own two files, which git ignores and a rebuild keeps.
CHOICES = TOOLS / "install-choices.json"
EXTRAS = TOOLS / "extra-requirements.txt"

_DESCRIBE_PYTHON = """
import json, sys, torch, torchaudio
is_new_enough = tuple(map(int, torch.__version__.split(".")[:2])) >= (2, 11)
print(json.dumps({"suits": (3, 12) <= sys.version_info[:2] <= (3, 14) and is_new_enough, "path": sys.path}))
"""


def say(message):
    print("install.sh: " + message, file=sys.stderr, flush=True)


def run(*command, **options):
    # Children inherit the lock, so a second install waits for those that outlive a killed first one.
    subprocess.run([str(word) for word in command], check=True, close_fds=False, **options)


def wanted_stamp(choices):
    """Changes with the pins and the choices, and with the checkout's place: a conda prefix cannot be moved."""
    pins = b"".join(path.read_bytes() for path in sorted(PINS.iterdir()))
    return hashlib.sha256(os.fsencode(ROOT) + pins + json.dumps(choices, sort_keys=True).encode()).hexdigest()


def read(path):
    return path.read_text(encoding="utf-8-sig") if path.exists() else ""


def pins_file(scratch, of_torch):
    """The pins of torch and its CUDA libraries, or all the others."""
    lines = read(PINS / "python.txt").splitlines()
    path = scratch / ("torch.txt" if of_torch else "others.txt")
    path.write_text("".join(f"{line}\n" for line in lines if torch_builds.is_part_of_torch(line) == of_torch))
    return path


def pip_install(uv):
    # Without bytecode, each ESPnet process takes twice as long to start.
    words = [uv, "--system-certs", "pip", "install", "--python", ENV / "bin/python", "--compile-bytecode"]
    return words if sys.stderr.isatty() else [*words, "--quiet"]


def libraries_of(python):
    """The folders from which the user's own Python imports."""
    done = subprocess.run([python, "-P", "-c", _DESCRIBE_PYTHON], capture_output=True, text=True)
    needs = "--python needs Python 3.12 to 3.14 with torch 2.11 or later, and torchaudio"
    if done.returncode:
        sys.exit(f"install.sh: {needs}; {python} says: {done.stderr.strip().splitlines()[-1]}")
    facts = json.loads(done.stdout.splitlines()[-1])
    if not facts["suits"]:
        sys.exit(f"install.sh: {needs}, and {python} has other versions")
    return [folder for folder in facts["path"] if Path(folder).is_dir()]


def create_bootstrap(scratch):
    """Create a temporary environment with uv and rattler, and return its bin directory."""
    bootstrap = scratch / "bootstrap"
    try:
        run(sys.executable, "-m", "venv", bootstrap)
    except subprocess.CalledProcessError:
        sys.exit("install.sh: python3 cannot make a virtual environment; Debian's python3-venv adds that")
    run(bootstrap / "bin/python", "-m", "pip", "install", "-qq", "--only-binary", ":all:", "-r", PINS / "bootstrap.txt")
    return bootstrap / "bin"


def resolve_torch(bootstrap_bin, scratch, build):
    """Return the arguments of `uv pip install` for this build of torch, after checking that all its packages exist."""
    if build == torch_builds.DEFAULT:
        return ["-r", pins_file(scratch, of_torch=True)]
    # Another build names its own CUDA libraries, each at one version.
    pins = {line.partition("==")[0]: line for line in read(PINS / "python.txt").splitlines()}
    requested, resolved = scratch / "torch.in", scratch / "torch.txt"
    requested.write_text(f"{pins['torch']}\n{torch_builds.TORCHAUDIO_PINS.get(build, pins['torchaudio'])}\n")
    options = ["--python", bootstrap_bin / "python", "--python-version", read(ROOT / ".python-version").strip()]
    options += [
        "--torch-backend",
        build,
        "--constraints",
        pins_file(scratch, of_torch=False),
        "--output-file",
        resolved,
    ]
    run(bootstrap_bin / "uv", "--system-certs", "--quiet", "pip", "compile", *options, requested)
    return ["--torch-backend", build, "-r", resolved]


def install_packages(bootstrap_bin, scratch, choices, torch_arguments, own_libraries):
    python = bootstrap_bin / "python"
    say("Kaldi, SCTK, sox and OpenGrm")
    run(python, TOOLS / "install_programs.py", ENV, "conda.txt", *([] if choices["python"] else ["conda-python.txt"]))
    if choices["kaldi"] == "cuda":
        # Beside the CPU build, not instead: none of its binaries starts on a node without a driver.
        say("Kaldi's CUDA build")
        run(python, TOOLS / "install_programs.py", ENV / "kaldi-cuda", "kaldi-cuda.txt")
    install = pip_install(bootstrap_bin / "uv")
    if choices["python"]:
        say(f"torch from {choices['python']}")
        run(choices["python"], "-m", "venv", "--without-pip", ENV)
        # Our libraries come first on the path, and the user's environment is never written to.
        (libraries,) = ENV.glob("lib/python3.*/site-packages")
        (libraries / "own_python.pth").write_text("\n".join(own_libraries) + "\n")
    else:
        say(f"torch, build {choices['torch']}")
        run(*install, "--no-deps", *torch_arguments)
    say("ESPnet and transformers")
    run(*install, "--no-deps", "-r", pins_file(scratch, of_torch=False))
    run(*install, "--no-deps", "--build-constraints", PINS / "build.txt", "--editable", ROOT)
    run(ENV / "bin/python", "-m", "compileall", "-q", ROOT / "src")


def install_extras():
    """The user's packages may change neither our versions nor the build of torch."""
    say(f"the packages of {EXTRAS}")
    with tempfile.TemporaryDirectory() as scratch:
        ours, torch = (pins_file(Path(scratch), of_torch) for of_torch in (False, True))
        run(*pip_install(ENV / "bin/uv"), "--constraints", ours, "--excludes", torch, "-r", EXTRAS)
    EXTRAS_STAMP.write_text(read(EXTRAS), encoding="utf-8")


def unpack_espeak(scratch):
    """Unpack Debian's espeak-ng, and what the system lacks of its dependencies, using private apt lists."""
    for folder in ("lists/partial", "cache/archives/partial"):
        (scratch / folder).mkdir(parents=True)
    apt = ["apt-get", "-qq", "-o", f"Dir::State::Lists={scratch}/lists", "-o", f"Dir::Cache={scratch}/cache"]
    apt += ["-o", "Debug::NoLocking=1"]
    scratch.chmod(0o755)  # apt downloads as another user when root runs it
    run(*apt, "update")
    run(*apt, "install", "--download-only", "--no-install-recommends", "espeak-ng")
    unpacked = ENV / "espeak-ng"
    for package in (scratch / "cache/archives").glob("*.deb"):
        run("dpkg-deb", "--extract", package, unpacked)
    libraries = ":".join(sorted({str(library.parent) for library in unpacked.rglob("*.so*")}))
    variables = {"LD_LIBRARY_PATH": libraries}
    for phones in unpacked.rglob("espeak-ng-data/phontab"):  # the package's documentation has a folder of that name too
        variables["ESPEAK_DATA_PATH"] = str(phones.parents[1])
    assignments = " ".join(f"{name}={shlex.quote(value)}" for name, value in variables.items())
    wrapper = ENV / "bin/espeak-ng"
    program = shlex.quote(str(unpacked / "usr/bin/espeak-ng"))
    wrapper.write_text(f'#!/bin/sh\n{assignments} exec {program} "$@"\n')
    wrapper.chmod(0o755)


def restore_previous_env():
    """Undo an unfinished replacement, or delete the previous environment after a finished one."""
    if not PREVIOUS_ENV.exists():
        return
    if STAMP.exists():
        shutil.rmtree(PREVIOUS_ENV)
        return
    if ENV.exists():
        shutil.rmtree(ENV)
    PREVIOUS_ENV.rename(ENV)
    say(f"{ENV} is as it was before")


@contextmanager
def replace_env():
    """Keep a working environment until the block has written STAMP. A conda prefix can only be built in place."""
    if STAMP.exists():
        ENV.rename(PREVIOUS_ENV)
    elif ENV.exists():
        shutil.rmtree(ENV)
    try:
        yield
    finally:
        restore_previous_env()


def install(choices):
    if ENV.is_symlink():  # it may be another checkout's, and in use
        sys.exit(f"install.sh: {ENV} is a link, and an environment serves only the checkout that built it: remove it")
    own_libraries = libraries_of(choices["python"]) if choices["python"] else []
    say(f"building {ENV} (about 6 GB)")
    with tempfile.TemporaryDirectory() as temporary_directory:
        scratch = Path(temporary_directory)
        bootstrap_bin = create_bootstrap(scratch)
        torch_arguments = [] if choices["python"] else resolve_torch(bootstrap_bin, scratch, choices["torch"])
        with replace_env():
            install_packages(bootstrap_bin, scratch, choices, torch_arguments, own_libraries)
            run(ENV / "bin/python", "-c", "import torch, torchaudio")  # fails if their CUDA versions differ
            if not shutil.which("espeak-ng"):
                try:
                    unpack_espeak(scratch)
                except (OSError, subprocess.CalledProcessError):
                    say("espeak-ng, which the demo and the tests need, is missing: install the espeak-ng package")
            CHOICES.write_text(json.dumps(choices, indent=2) + "\n")
            STAMP.write_text(wanted_stamp(choices))
    say("done")


def suiting_this_machine():
    gpus = torch_builds.local_gpus()
    if not (build := torch_builds.suiting(gpus)):
        sys.exit("install.sh: no build of torch runs on these GPUs with their driver: pass --torch cpu, or --python")
    if not gpus and shutil.which("sbatch"):
        say(f"no GPU here, so torch is the {build} build. For V100s, or drivers before 580, pass --torch cu126")
    return {"torch": build, "python": None, "kaldi": "cuda" if gpus or (ENV / "kaldi-cuda").exists() else "cpu"}


def choices_from(arguments):
    """Earlier choices hold, so that a recipe which starts on another node does not rebuild the folder."""
    choices = json.loads(read(CHOICES) or "{}")
    if arguments.torch == "auto" or not (choices or arguments.torch or arguments.python):
        choices = suiting_this_machine()
    elif arguments.torch or arguments.python:
        python = arguments.python and shutil.which(arguments.python)
        if arguments.python and (not python or os.path.abspath(python).startswith(str(ENV))):
            sys.exit(f"install.sh: --python takes a Python outside tools/env, and {arguments.python} is none")
        kaldi = choices.get("kaldi", "cuda" if torch_builds.local_gpus() else "cpu")
        choices = {"torch": arguments.torch, "python": python and os.path.abspath(python), "kaldi": kaldi}
    if choices["torch"] not in (None, *torch_builds.NAMES):
        builds = " or ".join(torch_builds.NAMES)
        sys.exit(f"install.sh: torch has no {choices['torch']} build now. Pass --python, or --torch with {builds}")
    return {**choices, "kaldi": "cuda"} if arguments.cuda else choices


def parse_arguments():
    parser = argparse.ArgumentParser(prog="tools/install.sh", description=__doc__)
    parser.add_argument("--cuda", action="store_true", help="add Kaldi's CUDA build even where there is no GPU")
    source = parser.add_mutually_exclusive_group()
    builds = ("auto", *torch_builds.NAMES)
    source.add_argument("--torch", choices=builds, help="the build of torch; at first, what suits this machine's GPUs")
    source.add_argument("--python", help="take Python and torch from this environment, such as a cluster's module")
    return parser.parse_args()


def has_new_extras():
    return bool(read(EXTRAS).strip()) and read(EXTRAS) != read(EXTRAS_STAMP)


def main():
    arguments = parse_arguments()
    if sys.executable.startswith(str(ENV)):  # path.sh put the environment that may be replaced first on PATH
        folders = os.environ["PATH"].split(os.pathsep)
        os.environ["PATH"] = os.pathsep.join(name for name in folders if not name.startswith(str(ENV)))
    choices = choices_from(arguments)
    if read(STAMP) == wanted_stamp(choices) and not has_new_extras() and not PREVIOUS_ENV.exists():
        return
    if sys.executable.startswith(str(ENV)):
        os.execvp("python3", ["python3", "-E", __file__, *sys.argv[1:]])
    with open(TOOLS / ".install.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        os.set_inheritable(lock.fileno(), True)
        restore_previous_env()  # after an installation that was killed
        if read(STAMP) != wanted_stamp(choices):
            install(choices)
        if has_new_extras():
            install_extras()


if __name__ == "__main__":
    try:
        main()
    except subprocess.CalledProcessError as failure:
        sys.exit(f"install.sh: {shlex.join(failure.cmd)} failed; mend the cause above and run it again")
    except KeyboardInterrupt:
        sys.exit(130)
