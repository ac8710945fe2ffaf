"""Runs the tests of one round side by side."""

import time
from collections import deque
from collections.abc import Callable, Iterator, Mapping, Sequence

from topolabel.model.burn_in import Subject, Trial
from topolabel.operations.burn_in.launchers.contract import Launcher, Phase, Remains
from topolabel.operations.burn_in.settings import BurnInSettings

_SHORTEST_PAUSE = 0.02  # seconds
_LONGEST_PAUSE = 1


def run(
    launcher: Launcher,
    trials: Sequence[Trial],
    subjects: Mapping[str, Subject],
    settings: BurnInSettings,
    tell_running: Callable[[int], None],
) -> Iterator[tuple[Trial, Remains]]:
    """Each test, as it ends."""
    waiting = deque(trials)
    queued_at: dict[Trial, float] = {}
    running_at: dict[Trial, float] = {}
    began = time.monotonic()
    while waiting or queued_at:
        while waiting and len(queued_at) < settings.parallel:
            trial = waiting.popleft()
            launcher.start(trial, [subjects[name] for name in trial.nodes])
            queued_at[trial] = time.monotonic()
        time.sleep(min(_LONGEST_PAUSE, _SHORTEST_PAUSE + (time.monotonic() - began) / 10))
        asked_at = time.monotonic()
        phases = dict(launcher.poll())
        tell_running(sum(phase is Phase.RUNNING for phase in phases.values()))
        for trial, phase in phases.items():
            if phase is Phase.QUEUED:
                running_at.pop(trial, None)
                is_over = asked_at > queued_at[trial] + settings.queue_timeout
            else:
                is_over = asked_at > running_at.setdefault(trial, time.monotonic()) + settings.timeout
            if phase is Phase.ENDED or is_over:
                del queued_at[trial]
                remains = launcher.collect(trial)
                if phase is Phase.QUEUED and not remains.set_up_error:
                    why = f" ({remains.not_run})" if remains.not_run else ""
                    remains = Remains(not_run=f"it was still in the queue after {settings.queue_timeout:g} s{why}")
                yield trial, remains
