"""From what a test left to its outcome. The output of one that broke goes through attribution."""

import re
import tempfile
import time
from functools import cached_property

from topolabel.base import document
from topolabel.base.terminal import printable
from topolabel.burn_in.outputs import nccl_tests, training_log
from topolabel.model.burn_in import Blame, Ending, Trial, TrialOutcome
from topolabel.model.evidence import Execution
from topolabel.model.verdict import Origin, Verdict
from topolabel.operations.burn_in.launchers.contract import Remains
from topolabel.operations.burn_in.workload import BurnInWorkload
from topolabel.rules import Catalog, loader

_COULD_NOT_BE_STARTED = (126, 127)  # as shells and container runtimes exit
_BLAMES: tuple[Blame, ...] = ("hardware", "node", "set-up")  # of several origins, the first counts
_LONGEST_QUOTE = 200
_DATE = re.compile(r"\[?[0-9]{4}-[0-9]{2}-[0-9]{2}[T ][0-9:.,]{8,18}(?:Z|[+-][0-9:]{4,5})?\]? ?")


class Diagnoser:
    def __init__(self, workload: BurnInWorkload, timeout: float) -> None:
        self.workload = workload
        self.timeout = timeout

    @cached_property
    def catalog(self) -> Catalog:
        return loader.load()

    def outcome(self, trial: Trial, remains: Remains) -> TrialOutcome:
        outcome = TrialOutcome(trial=trial, ending=Ending.FINISHED, time=time.time())
        if remains.not_run:
            return outcome._replace(ending=Ending.NOT_RUN, cause=_quoted(remains.not_run))
        if remains.set_up_error:
            return outcome._replace(ending=Ending.CRASHED, cause=_quoted(remains.set_up_error), blame="set-up")
        output = re.sub(document.TERMINAL_CODES, "", remains.output)
        measured = training_log.read(output, self.workload.log_pattern) if self.workload.log_pattern else None
        measured = measured or nccl_tests.read(output) or training_log.read(output)
        if measured:
            outcome = outcome._replace(figures=measured.figures, speed=measured.speed, profile=measured.profile)
        if measured and measured.wrong:
            return outcome._replace(ending=Ending.WRONG_SUMS, cause=measured.wrong)
        if remains.status is None:
            return self._explained(outcome, Ending.HUNG, f"no end within {self.timeout:g} s", output)
        if remains.status or nccl_tests.reported_failure(output):
            outcome = self._explained(outcome, Ending.CRASHED, _exit_in_words(remains.status), output)
            return outcome._replace(blame="set-up") if remains.status in _COULD_NOT_BE_STARTED else outcome
        if not (measured and measured.speed):
            return self._explained(outcome, Ending.NO_FIGURE, "no bandwidth or step time in its output", output)
        return outcome

    def _explained(self, outcome: TrialOutcome, ending: Ending, how: str, output: str) -> TrialOutcome:
        outcome = outcome._replace(ending=ending, cause=how)
        if not (lines := output.strip().splitlines()):
            return outcome
        verdict = self._verdict(outcome.trial, output)
        origins = {self._blame(origin): origin for origin in verdict.origins}
        blame = next((each for each in _BLAMES if each in origins), None)
        if origin := origins.get(blame):
            where = f" on {origin.node}" if origin.node else ""
            said = f"{origin.says}{where}: {_quoted(origin.events[0].text)}" if origin.events else origin.says
            return outcome._replace(cause=f"{how}. {said}", blame=blame)
        first_error = verdict.first_error.text if verdict.first_error else nccl_tests.reported_failure(output)
        line = first_error or (None if ending is Ending.HUNG else lines[-1])
        return outcome._replace(cause=f"{how}: {_quoted(line)}") if line else outcome

    def _verdict(self, trial: Trial, output: str) -> Verdict:
        from topolabel.operations.attribute import EvidenceRequest, attribute  # slow to import, and seldom needed

        now = time.time()
        job = Execution(id="burn-in", state="FAILED", nodes=trial.nodes, start=now - self.timeout, end=now)
        with tempfile.NamedTemporaryFile("w", suffix=".out", encoding="utf-8", errors="replace") as file:
            file.write(f"{_DATE.sub('', output)}\n")  # every line is this test's, whatever its clock or zone says
            file.flush()
            return attribute([job], None, EvidenceRequest(logs=[file.name]), self.catalog)[0]

    def _blame(self, origin: Origin) -> Blame | None:
        """A crash, a bad address or a lost connection can be a sick node's doing, so these excuse none."""
        rule = self.catalog[origin.rule]
        if origin.cause == "hardware":
            return "hardware"
        if origin.cause == "application":
            return "set-up" if rule.tag in ("bug", "exception") else None
        if rule.tag in ("cannot-connect", "network-never-worked"):
            return None
        return "set-up" if rule.spreads == "none" else "node"


def _exit_in_words(status: int) -> str:
    if status < 0:
        return f"signal {-status}"
    return f"exit status {status}" if status else "an error"


def _quoted(text: str) -> str:
    return printable(" ".join(text.split()))[:_LONGEST_QUOTE]
