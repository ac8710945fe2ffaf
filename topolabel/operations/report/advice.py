"""What to do now. Whom to take and whom to return is the quarantine's decision; this gives the words and commands."""

import shlex
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace

from topolabel.base import hostlist
from topolabel.base.grouping import grouped
from topolabel.generators.quarantine import Blames
from topolabel.model import finding_codes as codes
from topolabel.model.cables import CableHealth
from topolabel.model.nodes import State
from topolabel.model.quarantine import HeldNode, Mark, QuarantinePlan, Standing, Step
from topolabel.model.snapshot import Snapshot
from topolabel.operations.ledger import Ledger
from topolabel.operations.quarantine.names import by_scheduler_name, with_scheduler_names
from topolabel.operations.quarantine.target import QuarantineTarget
from topolabel.operations.report import commands
from topolabel.operations.report.scheduler import SchedulerAnswer
from topolabel.topology.slurm.model import ADVISED_REASON_PREFIX, FOR_A_SHORT_BLOCK
from topolabel.views import links
from topolabel.views.report.content import Advice, Chore, FaultyPart
from topolabel.views.report.words import counted

_NAMES_IN_A_COMMAND = 200  # characters
_NAMES_IN_A_SENTENCE = 50  # characters


def _brief(nodes: Sequence[str]) -> str:
    return hostlist.brief(nodes, _NAMES_IN_A_SENTENCE)


def about_trays(plan: QuarantinePlan, scheduler: SchedulerAnswer, db: str | None) -> Iterator[Advice]:
    yield from _takes(plan.take, scheduler)
    if names := [step.node for step in plan.withheld]:
        limit = f"at most {plan.budget} are held at once"
        text = f"{_brief(names)}: unfit too, but {limit}. Check the sources, then raise quarantine.maxNodes."
        yield Advice(kind=Chore.WITHHELD, text=text, nodes=names)
    for finding in plan.findings:
        if finding.severity == "warning" and finding.code != codes.DATABASE_FAILED.name:
            yield Advice(kind=Chore.CHECK, text=finding.message, nodes=finding.nodes)
    untimed = _fit_but_untimed(plan, scheduler)
    yield from _releases([*(step.node for step in plan.release), *untimed], "held by the quarantine", scheduler)
    yield from _holds([each for each in plan.held if each.node not in untimed], scheduler.name, db)


def _takes(steps: Sequence[Step], scheduler: SchedulerAnswer) -> Iterator[Advice]:
    alike = grouped(steps, lambda step: (step.reason, commands.note_for(scheduler.name, step, scheduler.state)))
    for (reason, note), own in alike.items():
        for names, can_be_named in _batches([step.node for step in own]):
            text = f"Take {_brief(names)} out of service: {reason}."
            if can_be_named:
                typed = commands.to_take(scheduler.name, names, reason, note)
                yield Advice(kind=Chore.TAKE, text=text, nodes=names, commands=typed)
            else:
                yield Advice(kind=Chore.TAKE, text=f"No command can name it safely. {text}", nodes=names)


def _releases(nodes: Sequence[str], why_out: str, scheduler: SchedulerAnswer) -> Iterator[Advice]:
    for names, can_be_named in _batches(hostlist.ordered(nodes)):
        text = f"Return {_brief(names)} to service: {why_out}, and healthy again."
        typed = commands.to_release(scheduler.name, names) if can_be_named else []
        yield Advice(kind=Chore.RELEASE, text=text, nodes=names, commands=typed)


def _batches(nodes: Sequence[str]) -> Iterator[tuple[Sequence[str], bool]]:
    """Few enough to fit the screen, and whether a command can name them."""
    for can_be_named, names in grouped(nodes, commands.can_name).items():
        size = max(1, _NAMES_IN_A_COMMAND // (max(map(len, names)) + 1))
        for start in range(0, len(names), size):
            yield names[start : start + size], can_be_named


def _fit_but_untimed(plan: QuarantinePlan, scheduler: SchedulerAnswer) -> set[str]:
    """Only `quarantine --apply` starts a node's settling time. Where none has, the wait would never end."""
    fit = (step.node for step in plan.remarks if step.mark and step.mark.ok_since)
    return {name for name in fit if not (scheduler.state.standings[name].mark or Mark()).ok_since}


def about_advised_drains(
    target: QuarantineTarget, snapshot: Snapshot, scheduler: SchedulerAnswer, blames: Blames
) -> Iterator[Advice]:
    """For the drains that a finding advised and a person typed: what the quarantine would do if it held them."""
    standings = scheduler.state.standings
    causes = {
        name: standing.their_reason.removeprefix(ADVISED_REASON_PREFIX)
        for name, standing in standings.items()
        if standing.their_reason and standing.their_reason.startswith(ADVISED_REASON_PREFIX)
    }
    if not causes:
        return
    as_if_held = {name: Standing(our_reason="", mark=standings[name].mark or Mark()) for name in causes}
    # Only a repair answers a verdict here. The journal would also count one that was left to whoever drained the node.
    unanswered = [fault for fault in blames.faults if causes.get(fault.node or "") != State.OUT_FOR_REPAIR]
    state = replace(scheduler.state, standings=dict.fromkeys(standings, Standing()) | as_if_held, blames=unanswered)
    state = replace(state, burn_ins=by_scheduler_name(blames.burn_ins, state))
    plan = replace(target, rules=replace(target.rules, settle=0), ledger=Ledger()).decide(snapshot, state)
    partitions = {node.name: node.partition for node in with_scheduler_names(snapshot, state) if node.partition}
    sizes = Counter(partitions.values())

    def has_a_block(name: str) -> bool:
        """A healthy node is drained too, if it has no NVLink or its partition is too small for an old Slurm."""
        return name in partitions and (
            causes[name] != FOR_A_SHORT_BLOCK or sizes[partitions[name]] == max(sizes.values())
        )

    fit = [step.node for step in plan.release if has_a_block(step.node)]
    yield from _releases(fit, "drained on topolabel's advice", scheduler)
    faulty = (each for each in plan.held if each.is_for_a_verdict or each.is_for_a_burn_in)
    for is_blamed, own in grouped(faulty, lambda each: each.is_for_a_verdict).items():
        names, charge = [each.node for each in own], "blamed by a verdict" if is_blamed else "failed by a burn-in"
        text = f"Repair {_brief(names)} before you resume it: drained by hand, and {charge}."
        yield Advice(kind=Chore.HELD, text=text, nodes=names)


def _holds(held: Sequence[HeldNode], scheduler: str, db: str | None) -> Iterator[Advice]:
    # --older-than tests what the quarantine holds, with partners. Alone under --nodes, a tray would have none.
    burn_in = f"topolabel burn-in SOURCES --launcher {scheduler} --db {shlex.quote(db or 'FILE')} --older-than 4w"
    for_a_state = []
    for each in held:
        if not (each.is_for_a_verdict or each.is_for_a_burn_in):
            for_a_state.append(each)
        else:
            by_hand = f"topolabel quarantine --scheduler {scheduler} --release {each.node} --apply"
            by_repair = "" if each.is_for_a_burn_in else " or once it has been through the repair partition,"
            returns = f"It returns once it passes `{burn_in}`,{by_repair} or by `{by_hand}`."
            text = f"Repair {each.node}. {returns} Held for {each.reason}."
            yield Advice(kind=Chore.HELD, text=text, nodes=[each.node])
    for until, own in grouped(for_a_state, lambda each: each.until).items():
        names = [each.node for each in own]
        yield Advice(kind=Chore.HELD, text=f"{_brief(names)}: out of service until {until}.", nodes=names)


def about_shared_parts(parts: Sequence[FaultyPart]) -> Iterator[Advice]:
    """No drain mends a switch, so these come with the rule's own action."""
    for each in parts:
        if not each.node:
            jobs = counted(len(each.loss.jobs), "job")
            text = f"{jobs} failed by {each.part} ({each.confidence} confidence). {each.action}"
            yield Advice(kind=Chore.SHARED_PART, text=text)


def about_cables(faults: Sequence[CableHealth]) -> Iterator[Advice]:
    for own, (health, one_end, other_end, _, why) in links.by_cause(faults):
        nodes = hostlist.ordered(entry.cable.node for entry in own if entry.cable.node)
        yield Advice(
            kind=Chore.CABLE, text=f"Check the cabling of {one_end} to {other_end}: {health}. {why}", nodes=nodes
        )
