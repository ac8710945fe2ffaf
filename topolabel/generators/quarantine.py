"""Which nodes to take out of service, and which to return."""

import math
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from topolabel.base import hostlist
from topolabel.base.clock import stamp
from topolabel.base.grouping import grouped
from topolabel.base.hostlist import brief
from topolabel.base.terminal import printable
from topolabel.model import finding_codes as codes
from topolabel.model.burn_in import BurnInFault, Plane
from topolabel.model.burn_in_record import BurnInRecord
from topolabel.model.faults import Fault
from topolabel.model.findings import Finding, note, warning
from topolabel.model.nodes import BROKEN_STATES, Node, State
from topolabel.model.quarantine import BLAME_LIFE, HeldNode, Mark, QuarantinePlan, Standing, Step

_LEAST_BUDGET = 18  # one rack
_BUDGET_SHARE = 20  # a twentieth
_LONGEST_REASON = 200
_LATEST_VERDICT = 86400  # seconds after its job
# How the reasons begin.
_FOR_A_VERDICT = "job "
_FOR_A_BURN_IN = "failed burn-in "


@dataclass(frozen=True, slots=True)
class QuarantineRules:
    max_nodes: int | None = None
    settle: float = 600
    release: Collection[str] = ()  # at a person's word
    states_are_current: bool = True  # if not, no node returns for reading ok
    takes_for_states: bool = True


@dataclass(frozen=True, slots=True)
class Blames:
    faults: Sequence[Fault] = ()  # those that blame a node
    dealt_with: Mapping[str, float] = field(default_factory=dict)  # by node, in case its mark was overwritten
    burn_ins: Mapping[str, BurnInRecord] = field(default_factory=dict)  # by node
    burn_ins_dealt_with: Mapping[str, float] = field(default_factory=dict)


def plan(
    nodes: Iterable[Node], standings: Mapping[str, Standing], blames: Blames, rules: QuarantineRules, now: float
) -> QuarantinePlan:
    """`standings` has every node of the scheduler, and all are under the scheduler's names."""
    planner = _Planner({node.name: node for node in nodes}, blames, rules, math.floor(now))
    for name in hostlist.ordered(planner.worth_a_look(standings)):
        if standings[name].our_reason is None:
            planner.consider_taking(name, standings[name])
        else:
            planner.consider_returning(name, standings[name])
    budget = max(_LEAST_BUDGET, len(standings) // _BUDGET_SHARE) if rules.max_nodes is None else rules.max_nodes
    room = max(0, budget - len(planner.held))
    # A tray that breaks jobs while it reads ok is the one that nothing else keeps a job from.
    wanted = sorted(planner.take, key=lambda step: not (step.mark and _is_for_a_fault(step.mark)))
    return QuarantinePlan(
        take=wanted[:room],
        release=planner.release,
        withheld=wanted[room:],
        remarks=planner.remarks,
        left=planner.left,
        held=planner.held,
        budget=budget,
        findings=[*planner.findings(), *_out_of_reach(planner, standings)],
        next_release=min(planner.returns_at, default=None),
    )


class _Planner:
    def __init__(self, nodes: Mapping[str, Node], blames: Blames, rules: QuarantineRules, now: float) -> None:
        self.nodes = nodes
        self.rules = rules
        self.now = now
        self.dealt_with = blames.dealt_with
        self.burn_ins = blames.burn_ins
        self.burn_ins_dealt_with = blames.burn_ins_dealt_with
        in_order = sorted(blames.faults, key=lambda fault: fault.time)
        self.last_blamed = {fault.node: fault.time for fault in in_order}
        still_there = [fault for fault in in_order if not _was_replaced(fault, nodes.get(fault.node or ""))]
        self.replaced = self.last_blamed.keys() - {fault.node for fault in still_there}
        # To take a node that has passed since would only be to return it at the next run.
        unanswered = (fault for fault in still_there if not self._has_passed_since(fault.node or "", fault.time))
        self.faults = grouped(unanswered, lambda fault: fault.node or "")
        self.failed = {name for name, record in self.burn_ins.items() if record.open_failures}
        self.racks = grouped((node for node in nodes.values() if node.partition), lambda node: node.domain)
        self.take: list[Step] = []
        self.release: list[Step] = []
        self.remarks: list[Step] = []
        self.left: list[Step] = []
        self.held: list[HeldNode] = []
        self.returns_at: list[float] = []
        self._with_another: list[str] = []
        self._blamed_with_another: list[str] = []
        self._failed_with_another: list[str] = []
        self._returned_by_hand: list[str] = []
        self._failed_but_returned: list[str] = []

    def unfit(self) -> set[str]:
        broken = (name for name, node in self.nodes.items() if node.state in BROKEN_STATES)
        return {*(broken if self.rules.takes_for_states else ()), *self.faults, *self.failed}

    def worth_a_look(self, standings: Mapping[str, Standing]) -> set[str]:
        known = {name for name, standing in standings.items() if standing.mark or standing.our_reason is not None}
        return known | (self.unfit() & standings.keys())

    def consider_taking(self, name: str, standing: Standing) -> None:
        node = self.nodes.get(name) or Node(name)
        old = (standing.mark or Mark())._replace(is_for_a_verdict=False, is_for_a_burn_in=False)
        faults, failure = self._new_faults(name, old), self._new_failure(name, old)
        is_newly_broken = self.rules.takes_for_states and node.state in BROKEN_STATES and node.state != old.state
        if standing.their_reason:
            self._note_their_hold(name, old)
        if not (faults or failure or is_newly_broken):
            if not standing.their_reason:
                self._returned_by_hand += [name] if node.state == old.state and self.rules.takes_for_states else []
                self._failed_but_returned += [name] if name in self.failed else []
            self._remark(name, standing, self._after_the_hold(name, self._with_state(old, node)))
        elif not standing.their_reason:
            mark = self._updated(old, node, faults, failure)
            reason, evidence = _why(node, faults if mark.is_for_a_verdict else [], failure)
            self.take.append(Step(action="take", node=name, reason=reason, evidence=evidence, mark=mark))
        elif faults or failure:  # whoever returns the node has had it in hand since then
            reason, evidence = _why(node, faults, failure)
            mark = Mark(fault_time=faults[-1].time if faults else None, burn_in_time=failure.time if failure else None)
            self.left.append(Step(action="leave", node=name, reason=reason, evidence=evidence, mark=mark))
        else:
            self._with_another.append(name)

    def _note_their_hold(self, name: str, mark: Mark) -> None:
        if any(each.is_later_than(mark.fault_time or -math.inf) for each in self.faults.get(name, ())):
            self._blamed_with_another.append(name)
        if self._record(name).failure_after(mark.burn_in_time):
            self._failed_with_another.append(name)

    def consider_returning(self, name: str, standing: Standing) -> None:
        node, reason = self.nodes.get(name) or Node(name), standing.our_reason or ""
        old = standing.mark or self._in_place_of_a_lost_mark(name, reason)
        mark = self._updated(old, node, self._new_faults(name, old), self._new_failure(name, old))
        if name in self.replaced:
            mark = mark._replace(is_for_a_verdict=False)
        awaits_a_burn_in = mark.is_for_a_burn_in and not self._is_mended(name, mark)
        obstacle = "it passes a burn-in, or is released by hand" if awaits_a_burn_in else self._obstacle(node, mark)
        if self.rules.states_are_current:
            mark = mark._replace(ok_since=None if obstacle else min(mark.ok_since or self.now, self.now))
        returns_at = mark.ok_since + self.rules.settle if mark.ok_since and not obstacle else None
        is_cleared = not awaits_a_burn_in and self._is_cleared_by_a_pass(name, mark, reason)
        if name in self.rules.release:
            why = "released by hand"
        elif is_cleared and not (node.state in BROKEN_STATES or mark.state):
            why = f"it passed the burn-in of {stamp(max(self._record(name).passes.values()))}"
        elif returns_at and returns_at <= self.now:
            why = f"it has read {node.state} since {stamp(mark.ok_since)}"
        else:
            self.returns_at += [returns_at] if returns_at else []
            until = f"it reads ok (it is {mark.state or node.state})" if is_cleared else obstacle
            held = HeldNode(
                node=name,
                reason=reason,
                until=until or f"{stamp(returns_at)}, if it stays {node.state}",
                is_for_a_verdict=mark.is_for_a_verdict and not is_cleared,
                is_for_a_burn_in=awaits_a_burn_in,
            )
            self.held.append(held)
            self._remark(name, standing, mark)
            return
        evidence = f"{node.state}{f' in {node.partition}' if node.partition else ''}; was held for {reason}"
        self.release.append(
            Step(action="release", node=name, reason=why, evidence=evidence, mark=self._after_the_hold(name, mark))
        )

    def _in_place_of_a_lost_mark(self, name: str, reason: str) -> Mark:
        """The hold tells its cause in its reason. In doubt, it waits for a person."""
        failure = self._record(name).failure_after(None)
        mark = Mark(is_for_a_burn_in=bool(failure), burn_in_time=failure.time if failure else None)
        if reason.startswith(_FOR_A_BURN_IN):
            return mark._replace(is_for_a_burn_in=True)
        if reason.startswith(_FOR_A_VERDICT):
            fault_time = self.last_blamed.get(name) or self.dealt_with.get(name)
            mark = mark._replace(fault_time=fault_time, fault_noted=self.now)
        return mark._replace(is_for_a_verdict=reason.partition(":")[0] not in BROKEN_STATES)

    def _record(self, name: str) -> BurnInRecord:
        return self.burn_ins.get(name) or BurnInRecord()

    def _has_passed_since(self, name: str, moment: float) -> bool:
        """On every plane that the node has."""
        has_nvlink = name not in self.nodes or self.nodes[name].state is not State.NO_NVLINK
        return self._record(name).has_passed_since(moment, Plane if has_nvlink else [Plane.NETWORK])

    def _is_mended(self, name: str, mark: Mark) -> bool:
        """A database that is newer than the hold does not know the plane of the failure, so every plane must pass."""
        failed_at = mark.burn_in_time or -math.inf
        if any(fault.time >= failed_at for fault in self._record(name).failures):
            return name not in self.failed
        return self._has_passed_since(name, failed_at)

    def _is_cleared_by_a_pass(self, name: str, mark: Mark, reason: str) -> bool:
        """Of a node that has no failed burn-in left to answer."""
        if mark.is_for_a_burn_in and not mark.is_for_a_verdict:
            return True
        was_blamed = mark.is_for_a_verdict or reason.startswith(_FOR_A_VERDICT)
        return was_blamed and mark.fault_time is not None and self._has_passed_since(name, mark.fault_time)

    def _obstacle(self, node: Node, mark: Mark) -> str | None:
        if mark.is_for_a_verdict:
            return "it passes a burn-in, has been through the repair partition, or is released by hand"
        if node.state not in (State.OK, State.NO_NVLINK):
            return f"it reads ok (it is {node.state})"
        if not self.rules.states_are_current:
            return "its GPUs are read again"
        rack = [other.partition for other in self.racks.get(node.domain, ())] if node.domain else []
        if rack.count(node.partition) == 1 and len(set(rack)) < len(rack):
            return "it shares its partition; alone in one, it may still be under repair"
        return None

    def _new_faults(self, name: str, mark: Mark) -> list[Fault]:
        known = max(mark.fault_time or -math.inf, self.dealt_with.get(name, -math.inf))
        return [fault for fault in self.faults.get(name, ()) if fault.is_later_than(known)]

    def _new_failure(self, name: str, mark: Mark) -> BurnInFault | None:
        known = max(mark.burn_in_time or -math.inf, self.burn_ins_dealt_with.get(name, -math.inf))
        return self._record(name).failure_after(known)

    def _with_state(self, mark: Mark, node: Node) -> Mark:
        if node.state in BROKEN_STATES and self.rules.takes_for_states:
            return mark._replace(state=node.state.value)
        is_well = node.state in (State.OK, State.NO_NVLINK) and self.rules.states_are_current
        return mark._replace(state=None) if is_well else mark

    def _updated(self, old: Mark, node: Node, new_faults: Sequence[Fault], new_failure: BurnInFault | None) -> Mark:
        mark = self._with_state(old, node)
        if new_failure:
            mark = mark._replace(is_for_a_burn_in=True, burn_in_time=new_failure.time)
        if new_faults:
            mark = mark._replace(is_for_a_verdict=True, fault_time=new_faults[-1].time, fault_noted=self.now)
        if node.state is not State.OUT_FOR_REPAIR or not self.rules.takes_for_states:
            return mark
        # Someone has moved it there to repair it. That answers every verdict so far, even one that comes late.
        if old.state != node.state:
            mark = mark._replace(fault_time=max(mark.fault_time or 0, self.now), fault_noted=self.now)
        return mark._replace(is_for_a_verdict=False)

    def _after_the_hold(self, name: str, mark: Mark) -> Mark | None:
        """Only what keeps the same evidence from taking the node again."""
        left = Mark(state=mark.state)
        if self.now < (mark.fault_noted or 0) + BLAME_LIFE + _LATEST_VERDICT:
            left = left._replace(fault_time=mark.fault_time, fault_noted=mark.fault_noted)
        if not self._is_mended(name, mark):  # a failed burn-in counts however old it is
            left = left._replace(burn_in_time=mark.burn_in_time)
        return None if left == Mark() else left

    def _remark(self, name: str, standing: Standing, mark: Mark | None) -> None:
        if mark != standing.mark:
            self.remarks.append(Step(action="remark", node=name, reason=standing.our_reason or "", mark=mark))

    def findings(self) -> list[Finding]:
        found = []
        if names := self._with_another:
            message = f"{brief(names)}: unfit for jobs, but someone else has taken them out of service already."
            found.append(note(codes.HELD_BY_ANOTHER, message, names))
        charged = {"blamed by a verdict": self._blamed_with_another, "failed by a burn-in": self._failed_with_another}
        for charge, names in charged.items():
            message = f"{brief(names)}: {charge}, and drained by someone else."
            message += " Tell them, since it is not taken after they resume it."
            found += [warning(codes.HELD_BY_ANOTHER, message, names)] if names else []
        returned = {"still broken": self._returned_by_hand, "failed by a burn-in": self._failed_but_returned}
        for charge, names in returned.items():
            message = f"{brief(names)}: {charge}, but returned by a person, so not taken again."
            found += [warning(codes.RETURNED_BY_HAND, message, names)] if names else []
        return found


def _out_of_reach(planner: _Planner, standings: Mapping[str, Standing]) -> Iterable[Finding]:
    # No pass ever answers the failure of a node that has left the cluster.
    long_ago = planner.now - BLAME_LIFE
    gone = {
        name for name in planner.failed - planner.nodes.keys() if not planner.burn_ins[name].failure_after(long_ago)
    }
    if names := planner.unfit() - standings.keys() - gone:
        message = f"{brief(names)}: unfit for jobs, but the scheduler has no such node."
        yield warning(codes.NOT_IN_SCHEDULER, message, names)
    if names := set(planner.rules.release) - {step.node for step in planner.release}:
        yield warning(codes.NOT_HELD, f"{brief(names)}: not held by topolabel, so not released.", names)


def _is_for_a_fault(mark: Mark) -> bool:
    return mark.is_for_a_verdict or mark.is_for_a_burn_in


def _was_replaced(fault: Fault, node: Node | None) -> bool:
    uuids = {gpu.uuid for gpu in node.gpus} if node and node.state is State.OK else set()
    return bool(fault.gpu_uuid and uuids) and uuids.isdisjoint((None, fault.gpu_uuid))


def _why(node: Node, faults: Sequence[Fault], failure: BurnInFault | None) -> tuple[str, str]:
    """The reason, which is one plain line, and the evidence."""
    if faults:
        first = faults[0]
        reason = f"{_FOR_A_VERDICT}{first.job_name}: {first.part} ({first.rule})"
        evidence = first.evidence or first.action
    elif failure:
        reason = f"{_FOR_A_BURN_IN}on {failure.plane} ({failure.reason}): {failure.evidence.rstrip('.')}"
        evidence = f"{stamp(failure.time)}: {failure.evidence}"
    else:
        reason = evidence = f"{node.state}: {node.reason or 'as its source says'}"
    return " ".join(printable(reason).replace('"', "'").split())[:_LONGEST_REASON], evidence
