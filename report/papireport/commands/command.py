"""pcp papi -- COMMAND: runs it in a cgroup of its own, and reports on that cgroup's run.

The agent watches the cgroup for as long as this process stays connected to pmcd. So no setting is changed, and none
has to be put back, however this process ends.
"""
from __future__ import annotations

import contextlib
import json
import os
import shlex
import shutil
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path

from papireport import Failure
from papireport.commands import machine, runs
from papireport.context import PcpError, cause_of, cpmapi  # type: ignore
from papireport.metrics.definitions import DefinitionsReader
from papireport.metrics.notes import keys_asked_for
from papireport.notes import History, Note
from papireport.options import IN_SCOPE, Options
from papireport.own_cgroup import OwnCgroup, is_delegated
from papireport.places import Kind, Place, typed_path
from papireport.render.page import Page
from papireport.runs.follow import follow
from papireport.runs.host_state import METRICS, STARTED
from papireport.runs.rows import Group
from papireport.samples import PAUSED, STATE, STOPPED, Record
from papireport.source import Host

WATCH = "papi.control.watch"
PASSED_ON = {signal.SIGINT, signal.SIGQUIT, signal.SIGTERM, signal.SIGHUP}
SAMPLES_AT_ONE_PACE = 300  # then the interval doubles, so that a long command does not fill the memory
AGENT_SECONDS = 5  # for the agent to take the cgroup, and to see its end
NOT_FOUND, NOT_RUN = 127, 126  # as a shell has them
WHY_NOT_WATCHED = {
    cpmapi.PM_ERR_NAME: "the running agent is older than this program; restart pmcd",
    cpmapi.PM_ERR_APPVERSION: "the agent cannot count cgroups here; for the cause, run sudo pmstore papi.control.watch /",
    cpmapi.PM_ERR_BADSTORE: "the agent cannot see it. User pcp must be able to enter it, it must lie at most 10 levels deep, "
                            "and both must be in one cgroup namespace",
    cpmapi.PM_ERR_PERMISSION: "pmcd must be reached through its unix socket, and must allow this user to store; "
                              "see [access] in pmcd.conf",
    cpmapi.PM_ERR_TOOBIG: "too many commands are being counted at once; try again later"}


def starting_environment() -> dict[bytes, bytes]:
    """Without what libpcp and this program have added since."""
    pairs = (each.partition(b"=") for each in Path("/proc/self/environ").read_bytes().split(b"\0") if each)
    return {name: value for name, _, value in pairs if name != IN_SCOPE.encode()}


def start_again_in_scope() -> None:
    """A login's cgroup belongs to root. The user's systemd gives a scope that belongs to the user."""
    scope = ["systemd-run", "--user", "--scope", "--quiet", "--collect", "--property=Delegate=yes", "--"]
    cause = "systemd-run is not installed"
    if IN_SCOPE in os.environ:
        cause = "the scope that systemd gave is not the user's own"
    elif shutil.which(scope[0]):
        trial = subprocess.run([*scope, "true"], stdin=subprocess.DEVNULL, capture_output=True, text=True, errors="replace")
        if not trial.returncode:
            environment = starting_environment() | {IN_SCOPE.encode(): json.dumps(sys.argv[1:]).encode()}
            os.execvpe(scope[0], [*scope, sys.executable, sys.argv[0]], environment)
        cause = f"systemd-run --user says: {trial.stderr.strip()}"
    raise Failure(f"a command needs a cgroup of its own, and this user may make none ({cause}). Run it as root, or in a "
                  "login that has a systemd user instance")


class CommandHost(Host):
    """The local host, whose records are taken while the command runs."""

    def __init__(self, options: Options) -> None:
        super().__init__(options)
        self.command, self.metrics, self.cgroup, self.kept = options.command, options.metrics, OwnCgroup(), []
        self.status: int | None = None
        self.began = self.ended = 0.0
        self.agent: object = None  # when the one started that watches the cgroup

    def ask_to_watch(self) -> None:
        deadline = time.monotonic() + AGENT_SECONDS
        while True:
            try:
                return self.context.store(WATCH, self.cgroup.path)
            except PcpError as error:
                if error.args[0] != cpmapi.PM_ERR_AGAIN or time.monotonic() > deadline:
                    raise Failure(f"cannot have the cgroup {self.cgroup.path} counted: "
                                  f"{WHY_NOT_WATCHED.get(error.args[0], cause_of(error))}") from None
            time.sleep(0.05)

    def sample(self) -> Record:
        """An agent that has restarted is asked again."""
        record = self.next_record()
        if record.numbers.get(STARTED, self.agent) != self.agent and self.cgroup.directory.exists():
            with contextlib.suppress(Failure):
                self.ask_to_watch()
                self.agent = record.numbers[STARTED]
        return record

    def spawn(self) -> subprocess.Popen[bytes]:
        def prepare() -> None:
            signal.pthread_sigmask(signal.SIG_UNBLOCK, {*PASSED_ON, signal.SIGCHLD})
            self.cgroup.enter()

        self.began = time.time()
        try:
            return subprocess.Popen(self.command, env=starting_environment(), preexec_fn=prepare, close_fds=False)
        except OSError as error:
            self.status = NOT_FOUND if isinstance(error, FileNotFoundError) else NOT_RUN
            raise Failure(f"cannot run {self.command[0]}: {error.strerror}") from None
        except subprocess.SubprocessError:
            raise Failure(f"cannot move the command into the cgroup {self.cgroup.directory}") from None

    def while_it_runs(self, process: subprocess.Popen[bytes]) -> Iterator[Record]:
        """A terminal sends its signals to the command as well. Those that another process sends are passed on."""
        due, taken = time.monotonic() + self.interval, 0
        while (status := process.poll()) is None:
            caught = signal.sigtimedwait({*PASSED_ON, signal.SIGCHLD}, max(0, due - time.monotonic()))
            if caught and caught.si_signo in PASSED_ON and caught.si_pid:
                process.send_signal(caught.si_signo)
            elif not caught:
                yield self.sample()
                taken += 1
                due = time.monotonic() + self.interval * 2**(taken // SAMPLES_AT_ONE_PACE)
        self.ended, self.status = time.time(), status if status >= 0 else 128 - status

    def until_final(self) -> Iterator[Record]:
        deadline, path = time.monotonic() + AGENT_SECONDS, typed_path(self.cgroup.path)
        while time.monotonic() < deadline:
            yield (record := self.sample())
            if any(run.who.path == path and run.end for run in record.runs or ()):
                return
            time.sleep(0.01)

    def records(self, wants: Callable[[str], bool], steps: int) -> Iterator[Record]:
        first = self.first_record(wants)
        if (state := first.numbers.get(STATE, {}).get("")) in (STOPPED, PAUSED):
            raise Failure("counting is paused; see papi.control.pause" if state == PAUSED else machine.ENABLE)
        history = History()
        history.add_definitions(DefinitionsReader(self.asked).read(first.numbers, first.texts))
        keys_asked_for(self.metrics, history)  # a mistake shows before the command has taken its time
        self.agent = first.numbers.get(STARTED)
        signal.pthread_sigmask(signal.SIG_BLOCK, {*PASSED_ON, signal.SIGCHLD})
        self.cgroup.make()
        try:
            self.ask_to_watch()
            yield self.next_record()
            yield from self.while_it_runs(self.spawn())
        finally:
            self.cgroup.remove()
        yield from self.until_final()


def page_of(options: Options, source: CommandHost) -> Page:
    path = typed_path(source.cgroup.path)
    host = follow(source.host, source.run_records(METRICS.__contains__, waits=True), 0, False, options.formulas,
                  lambda who: who.path == path and options.output == "html")
    own = [replace(run, who=run.who._replace(kind="command", name=shlex.join(options.command)), start=source.began,
                   end=source.ended, has_ended=True) for run in host.runs if run.who.path == path]
    if not own:
        raise Failure("the agent did not count the command; see papi.available.diagnosis")
    page = runs.named_page(options, [source], [host], [Group(Place(Kind.CGROUP, path), own)])
    if source.cgroup.had_leftovers:
        page.notes.append(Note("left_running", "The command left processes running. They are counted until it ended."))
    return page


def open_host(options: Options) -> CommandHost:
    if not is_delegated():
        start_again_in_scope()
    return CommandHost(options)
