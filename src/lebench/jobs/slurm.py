"""utils/slurm.pl: run.pl's arguments and logs, on a Slurm cluster. It waits, and leaves no job behind."""

import os
import re
import shlex
import signal
import subprocess
import sys
import time
from pathlib import Path

from lebench.errors import UserError, run_program
from lebench.jobs import fingerprint
from lebench.jobs.local import SLURM_VERDICT, Job, Request, logged_status, report_failures
from lebench.jobs.programs import require
from lebench.jobs.slurm_config import sbatch_command

USAGE = "usage: slurm.pl [--config FILE --gpu N --mem 4G --num-threads N --time T --max-jobs-run N] "
USAGE += "[JOB=1:N] LOG COMMAND..."
HELP = f"""{USAGE}

Submit a command, or an array of them, to Slurm, and wait. sbatch's own options, such as -p gpu or --qos=long,
go to sbatch as they are.

  --config FILE     maps these options to sbatch's; default: conf/slurm.conf
  --gpu N           GPUs of each job
  --mem SIZE        memory of each job; default: 16G, times its GPUs
  --num-threads N   CPUs of each job
  --time T          time limit of each job; default: 8 hours
  --max-jobs-run N  jobs at once
  JOB=1:N           run N jobs; JOB is replaced by each one's number in LOG and COMMAND
  LOG               the file that gets a job's output
  COMMAND           pipes, redirections and globs work if they are quoted

Example:
  slurm.pl --time 0:10:00 JOB=1:4 exp/log/count.JOB.log wc -l data/train/split4/JOB/text"""
_ENDINGS = {
    "COMPLETED": "",
    "FAILED": "",
    "TIMEOUT": "the job reached its time limit; raise --time in the launcher's options",
    "OUT_OF_MEMORY": "the job ran out of memory; raise --mem in the launcher's options",
    "CANCELLED": "the job was cancelled",
    **dict.fromkeys(("NODE_FAIL", "BOOT_FAIL"), "the job's node failed"),
    **dict.fromkeys(("PREEMPTED", "DEADLINE", "REVOKED"), "the scheduler stopped the job"),
    "LOST": "the job left the queue without ending its log",
}
# Pending reasons that never clear by themselves, as regular expressions, with the remedy for each.
_PERMANENT_REASONS = {
    r"PartitionTimeLimit": "its time is above its partition's limit; lower --time",
    r"(QOS|Assoc)MaxWallDurationPerJobLimit": "its time is above the limit of its QoS or account; lower --time",
    r"(QOS|Assoc)Max\w+Per(Job|Node)(Limit)?|QOSMin\w+|MaxMemPerLimit|PartitionConfig": (
        "its resources are outside the limits of its QoS, account or partition; change the launcher's options"
    ),
    r"Invalid(Account|QOS)|(Account|QOS)NotAllowed": "check the account and the QoS in slurm.conf and the launcher",
    r"BadConstraints": "no node satisfies its constraints; check -C and the partition",
    r"DependencyNeverSatisfied|ReservationDeleted": "remove that dependency or reservation from the launcher's options",
    r"JobHeld\w+|JobHoldMaxRequeue|.*requeued.*held.*": "it is held; find out why before you run again",
}
# These can also stand for one scheduling cycle: the first without an accounting database, the second at submission.
_GRACE_SECONDS = {"InvalidAccount": 45, "PartitionConfig": 45}
_PENDING_STATES = ("PENDING", "REQUEUE_HOLD", "SPECIAL_EXIT")
_UNREPORTED_REASONS = ("None", "JobArrayTaskLimit")  # not yet considered, or waiting for our own --max-jobs-run
JOB_LIST_VARIABLE = "LEBENCH_JOB_LIST"  # names a file to which the id of each submitted job is appended
_LONGEST_PAUSE = 15
_PATIENCE_SECONDS = {"controller": 600, "file system": 60, "cancellation": 120}


def run_slurm_command(*command: str, script: str = "") -> subprocess.CompletedProcess[str]:
    # Users' SQUEUE_* and SCANCEL_* variables would hide jobs from us.
    variables = {name: value for name, value in os.environ.items() if not name.startswith(("SQUEUE_", "SCANCEL_"))}
    return subprocess.run(
        command, input=script, capture_output=True, env=variables, encoding="utf-8", errors="surrogateescape"
    )


def _run_sbatch(sbatch: list[str], options: list[str], script: str) -> str:
    completed = run_slurm_command(*sbatch, *options, script=script)
    if completed.returncode:  # a site's submit plugin gives its reason before sbatch's own last line
        raise UserError(f"`{shlex.join(sbatch)}` refused the job: {' '.join(completed.stderr.split())}")
    return completed.stdout


def submit_script(sbatch: list[str], options: list[str], script: str) -> str:
    """Submit `script` with the site's `sbatch` command and our own `options`, and return the job id."""
    return _run_sbatch(sbatch, ["--parsable", *options], script).split()[-1].split(";")[0]


def check_submission(sbatch: list[str]) -> None:
    """Raise a UserError if `sbatch` would refuse a job. Nothing is submitted."""
    _run_sbatch(sbatch, ["--test-only"], "#!/bin/bash\ntrue\n")


class PendingReasons:
    """Prints each reason for which a job waits once, and raises a UserError for one that cannot clear."""

    def __init__(self, job_id: str) -> None:
        self.job_id = job_id
        self.reported: set[str] = set()
        self.start_times: dict[str, float] = {}  # of the reasons that have held at every poll since

    def update(self, reasons: set[str]) -> None:
        now = time.monotonic()
        self.start_times = {reason: self.start_times.get(reason, now) for reason in reasons}
        for reason in sorted(reasons.difference(_UNREPORTED_REASONS)):
            remedies = [remedy for pattern, remedy in _PERMANENT_REASONS.items() if re.fullmatch(pattern, reason)]
            if remedies and now - self.start_times[reason] >= _GRACE_SECONDS.get(reason, 0):
                raise UserError(f"job {self.job_id} would never start ({reason}): {remedies[0]}")
            if reason not in self.reported:
                self.reported.add(reason)
                print(f"slurm.pl: job {self.job_id} is pending: {reason}", file=sys.stderr, flush=True)


class Array:
    def __init__(self, request: Request) -> None:
        self.request, pattern = request, Path(request.words[0]).absolute()
        self.jobs = {job.number: job for job in request.jobs() if request.kept_status(job) is None}
        # The same log always gives the same name, by which a later run finds what a killed one left running.
        self.name = f"{pattern.name.split('.')[0]}.{fingerprint.of_value(str(pattern))[:10]}"
        self.queue = next(iter(request.jobs())).log.absolute().parent / "q"
        self.marker = self.queue / f"{self.name}.submitted"

    def cancel(self) -> None:
        own = f"--name={self.name}", f"--user={os.getuid()}"
        deadline = time.monotonic() + _PATIENCE_SECONDS["cancellation"]
        run_slurm_command("scancel", *own)
        while (left := run_slurm_command("squeue", "--noheader", *own)).stdout and time.monotonic() < deadline:
            time.sleep(0.5)
        if left.stdout or left.returncode:
            raise UserError(f"could not cancel the jobs named {self.name}: {(left.stderr or left.stdout).strip()}")
        self.marker.unlink(missing_ok=True)

    def submit(self, sbatch: list[str]) -> str:
        request = self.request
        for job in self.jobs.values():
            job.log.unlink(missing_ok=True)
        local = [sys.executable, "-P", "-m", "lebench.jobs.local", "--append-log", "true"]
        local += ["--num-threads", str(request.count("num-threads", 1))]
        number = f"{request.variable}=$SLURM_ARRAY_TASK_ID" if request.variable else ""
        script = f"#!/bin/bash\nexec {shlex.join(local)} {number} {shlex.join(request.words)}\n"
        numbers = ",".join(map(str, self.jobs)) + f"%{request.count('max-jobs-run', len(self.jobs))}"
        output = str(self.queue / self.name).replace("%", "%%") + ".%a"
        options = [f"--job-name={self.name}", f"--array={numbers}", f"--output={output}"]
        self.queue.mkdir(parents=True, exist_ok=True)
        self.marker.touch()
        try:
            job_id = submit_script(sbatch, options, script)
        except UserError:
            self.marker.unlink()
            raise
        if job_list := os.environ.get(JOB_LIST_VARIABLE):
            with open(job_list, "a") as stream:
                print(job_id, file=stream)
        return job_id

    def wait(self, job_id: str) -> dict[int, str]:
        """Each job's final state. Slurm forgets a job minutes after it ends, so they are noted as they come."""
        states: dict[int, str] = {}
        pending_reasons = PendingReasons(job_id)
        started = answered = time.monotonic()
        while len(states) < len(self.jobs):
            time.sleep(min(_LONGEST_PAUSE, 0.2 + (time.monotonic() - started) / 10))
            asked = run_slurm_command(
                "squeue", "--noheader", "--array", "--states=all", f"--jobs={job_id}", "--format=%K %T %r"
            )
            if asked.returncode and "Invalid job id" not in asked.stderr:
                if time.monotonic() - answered > _PATIENCE_SECONDS["controller"]:
                    raise UserError(f"squeue has failed for ten minutes: {asked.stderr.strip()}")
                continue
            answered = time.monotonic()
            rows = [line.split(maxsplit=2) for line in asked.stdout.splitlines()]
            pending_reasons.update({reason for _, state, reason in rows if state in _PENDING_STATES})
            listed = {task_id: state for task_id, state, _ in rows}
            for number in self.jobs.keys() - states.keys():
                if (state := listed.get(str(number), "LOST")) in _ENDINGS:
                    states[number] = state
        self.marker.unlink(missing_ok=True)
        return states

    def close_log(self, job: Job, state: str) -> int:
        """Add what Slurm had to say, and return the job's status."""
        deadline = time.monotonic() + (_PATIENCE_SECONDS["file system"] if state == "COMPLETED" else 0)
        while (status := logged_status(job.log)) is None and time.monotonic() < deadline:
            time.sleep(0.5)  # what another node wrote can take a while to show here
        output = self.queue / f"{self.name}.{job.number}"
        said = output.read_text(errors="replace") if output.exists() else ""
        output.unlink(missing_ok=True)
        if state == "COMPLETED" or (state == "LOST" and status == 0):
            return 0
        if "exceeded memory limit" in said.lower():  # where Slurm watches memory itself, and not by cgroups
            state = "OUT_OF_MEMORY"
        if status is None or state not in ("FAILED", "LOST"):
            verdict = f"{state}: {_ENDINGS[state] or 'the job died without ending its log'}"
            print(f"slurm.pl: {job.log}: {verdict}", file=sys.stderr)
            job.log.parent.mkdir(parents=True, exist_ok=True)
            with job.log.open("a", encoding="utf-8") as log:
                print(f"{said}{SLURM_VERDICT}{verdict}\n# Ended (code {status or 1}) at {time.ctime()}", file=log)
        return status or 1


def main(arguments: list[str]) -> int:
    if arguments in (["-h"], ["--help"]):
        print(HELP)
        return 0
    request = Request.parse(arguments, USAGE)
    sbatch, array = sbatch_command(request.options, request.scheduler_arguments), Array(request)
    require("sbatch")
    for number in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, lambda number, _: sys.exit(128 + number))
    if array.marker.exists():
        array.cancel()
    try:
        states = array.wait(array.submit(sbatch)) if array.jobs else {}
    finally:
        if array.marker.exists():
            signal.signal(signal.SIGINT, signal.SIG_IGN)
            array.cancel()
    statuses = {number: array.close_log(array.jobs[number], state) for number, state in states.items()}
    jobs = request.jobs()
    return report_failures("slurm.pl", jobs, [statuses.get(job.number, request.kept_status(job)) for job in jobs])


if __name__ == "__main__":
    sys.exit(run_program("slurm.pl", lambda: main(sys.argv[1:])))
