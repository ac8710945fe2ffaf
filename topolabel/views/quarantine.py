"""The quarantine's plan, for people and as JSON."""

import json
from collections.abc import Sequence

from topolabel.base import hostlist
from topolabel.base.grouping import grouped
from topolabel.model.quarantine import QuarantinePlan, Step
from topolabel.views.table import columns


def as_json(plan: QuarantinePlan) -> str:
    def listed(steps: Sequence[Step]) -> list[dict[str, str]]:
        return [{"node": step.node, "reason": step.reason, "evidence": step.evidence} for step in steps]

    data = {
        "take": listed(plan.take),
        "release": listed(plan.release),
        "withheld": listed(plan.withheld),
        "held": [{"node": each.node, "reason": each.reason, "until": each.until} for each in plan.held],
        "budget": plan.budget,
    }
    return json.dumps(data, indent=2) + "\n"


def as_text(plan: QuarantinePlan) -> str:
    parts = {"take": plan.take, "release": plan.release, "withheld": plan.withheld}
    entries = [(action, step.node, step.reason) for action, steps in parts.items() for step in steps]
    entries += [("hold", each.node, f"{each.reason}; until {each.until}") for each in plan.held]
    alike = grouped(entries, lambda entry: (entry[0], entry[2]))
    rows = [(action, hostlist.fold(node for _, node, _ in own), reason) for (action, reason), own in alike.items()]
    table = columns([("ACTION", "NODES", "REASON"), *rows]) if rows else "Nothing to take or to return.\n"
    return f"{table}Held afterwards: {len(plan.held_afterwards)}, of at most {plan.budget}.\n"
