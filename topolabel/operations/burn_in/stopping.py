"""When more rounds would only repeat a mistake in the set-up."""

from collections import Counter
from collections.abc import Sequence

from topolabel.base.errors import InputError, SourceError, TopolabelError
from topolabel.burn_in.thresholds import Threshold
from topolabel.model.burn_in import Ending, Purpose, TrialOutcome


def reason_to_stop(outcomes: Sequence[TrialOutcome], thresholds: Sequence[Threshold]) -> TopolabelError | None:
    """Of the latest round's. Later rounds hold suspects, which are expected to fail."""
    latest = [each for each in outcomes if each.trial.round == outcomes[-1].trial.round]
    first_tests = [each for each in latest if each.trial.purpose is Purpose.SCREEN]
    if outcomes[-1].trial.round > 2 or not first_tests:
        return None
    if not (ran := [each for each in first_tests if each.ending is not Ending.NOT_RUN]):
        return SourceError(f"no test of round {latest[0].trial.round} was run: {_usual_cause(first_tests)}")
    finished = [each for each in ran if each.ending is Ending.FINISHED]
    excused = [each for each in ran if each.blame in ("set-up", "node") or each.ending is Ending.NO_FIGURE]
    if not finished and 2 * len(excused) > len(ran):
        return InputError(
            f"{len(excused)} of {len(ran)} tests could not run, so no node has failed: {_usual_cause(excused)}"
        )
    given = {key for each in finished for key in each.figures}
    if given and (missing := [each.key for each in thresholds if each.key not in given]):
        return InputError(
            f"no test gave {missing[0]}, so none can meet that threshold; they gave {', '.join(sorted(given))}"
        )
    return None


def _usual_cause(outcomes: Sequence[TrialOutcome]) -> str | None:
    return Counter(each.cause for each in outcomes).most_common(1)[0][0]
