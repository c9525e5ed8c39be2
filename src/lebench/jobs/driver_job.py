"""Run a resumable command as a chain of Slurm jobs, for sites whose login nodes kill long processes.

Shortly before its time limit, a job kills the command and submits its successor. The jobs that the command had
submitted keep running, and the successor starts after them, so no training loses its progress or its queue position.
"""

import json
import logging
import os
import shlex
import signal
import subprocess
import sys
import tempfile
import time
from dataclasses import asdict, dataclass, replace

from lebench.errors import UserError, run_program
from lebench.jobs.slurm import JOB_LIST_VARIABLE, PendingReasons, run_slurm_command, submit_script
from lebench.jobs.time_limit import seconds_left

log = logging.getLogger("lebench.jobs.driver_job")  # __name__ is "__main__" in the job

MAX_CHAIN_LENGTH = 100
_POLL_SECONDS = 60  # an administrator may change the time limit
_MAX_MARGIN_SECONDS = 60
_SCHEDULING_SECONDS = 3  # Slurm's default batch_sched_delay, after which a pending job has its reason


def _select_queued(job_ids: list[str]) -> list[str]:
    """Return those of `job_ids` that have not ended. sbatch refuses a dependency on a job that Slurm has forgotten."""
    queued_ids = run_slurm_command("squeue", "--noheader", f"--user={os.getuid()}", "--format=%F").stdout.split()
    return sorted(set(job_ids).intersection(queued_ids))


@dataclass(frozen=True)
class DriverJob:
    name: str  # of every job in the chain
    command: list[str]
    sbatch: list[str]
    log_path: str
    chain_index: int = 1

    def submit(self, predecessor_ids: list[str]) -> str:
        """Submit this job to start after `predecessor_ids` and after any job of the same name. Return its id."""
        dependencies = ["singleton", *(f"afterany:{job_id}" for job_id in predecessor_ids)]
        options = [f"--job-name={self.name}", f"--dependency={','.join(dependencies)}"]
        options += [f"--output={self.log_path.replace('%', '%%')}", "--open-mode=append"]
        arguments = [sys.executable, "-P", "-m", "lebench.jobs.driver_job", json.dumps(asdict(self))]
        return submit_script(self.sbatch, options, f"#!/bin/bash\nexec {shlex.join(arguments)}\n")

    def start(self) -> str:
        """Submit the first job of the chain and return its id, unless it can never start or the chain exists."""
        selection = [f"--name={self.name}", f"--user={os.getuid()}"]
        if queued_ids := run_slurm_command("squeue", "--noheader", *selection, "--format=%i").stdout.split():
            raise UserError(f"this run is already submitted, as job {queued_ids[0]}. Its log is {self.log_path}")
        job_id = self.submit([])
        time.sleep(_SCHEDULING_SECONDS)
        queue = run_slurm_command("squeue", "--noheader", f"--jobs={job_id}", "--states=pending", "--format=%r")
        try:
            PendingReasons(job_id).update(set(queue.stdout.splitlines()))
        except UserError:
            run_slurm_command("scancel", job_id)
            raise
        return job_id

    def _submit_successor(self, submitted_ids: list[str]) -> None:
        if self.chain_index >= MAX_CHAIN_LENGTH:
            raise UserError(f"the run is unfinished after {MAX_CHAIN_LENGTH} jobs: raise --time, and submit it again")
        job_id = replace(self, chain_index=self.chain_index + 1).submit(submitted_ids)
        log.info("This job is near its time limit: the run continues in job %s", job_id)

    def run(self) -> int:
        """Run the command inside the job, and return its exit status, or 0 after handing over to a successor."""
        margin_seconds = min(_MAX_MARGIN_SECONDS, seconds_left() / 8)
        with tempfile.NamedTemporaryFile("r") as job_list:
            environment = os.environ | {JOB_LIST_VARIABLE: job_list.name}
            process = subprocess.Popen(self.command, env=environment, process_group=0)

            def cancel_submitted_jobs(signal_number: int, _: object) -> None:
                """Slurm kills the command's processes as soon as this one exits, before they can cancel anything."""
                if job_ids := _select_queued(job_list.read().split()):
                    run_slurm_command("scancel", *job_ids)
                sys.exit(128 + signal_number)

            signal.signal(signal.SIGTERM, cancel_submitted_jobs)
            while (remaining_seconds := seconds_left() - margin_seconds) >= 1:
                try:
                    return process.wait(min(_POLL_SECONDS, remaining_seconds))
                except subprocess.TimeoutExpired:
                    continue
            os.killpg(process.pid, signal.SIGKILL)  # after SIGTERM, slurm.pl would cancel its jobs
            process.wait()
            self._submit_successor(_select_queued(job_list.read().split()))
        return 0


if __name__ == "__main__":
    sys.exit(run_program("lebench", DriverJob(**json.loads(sys.argv[1])).run))
