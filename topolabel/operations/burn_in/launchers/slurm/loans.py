"""Lends nodes that the quarantine holds to one job.

The reservation comes first and goes last, so no other job can land on a node wherever this process is killed. Its
Comment keeps each node's reason and Comment until they are back. The quarantine's mark is off the node meanwhile,
since a node in service with that mark is one that a person has returned.
"""

import json
import os
import time
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from urllib.parse import quote, unquote

from topolabel.base.errors import TopolabelError, WriteError
from topolabel.clients import slurm
from topolabel.operations.burn_in.launchers.slurm.site import read_again
from topolabel.operations.quarantine.slurm import REASON_PREFIX, standing_of
from topolabel.providers.schedulers.slurm.records import NodeRecord
from topolabel.store import marks

_RETURNED = "returned"
_ABANDONED_AFTER = 3600  # seconds. Until then, the run that made another run's loan may be alive


@dataclass(slots=True)
class Loan:
    reservation: str
    made_at: float = 0
    is_reserved: bool = True
    holds: dict[str, list[str]] = field(default_factory=dict)  # the reason and the Comment of each node that is out

    @classmethod
    def of(cls, reservation: str, records: Collection[NodeRecord]) -> "Loan":
        holds = {record.name: [record.reason or "", record.comment or ""] for record in records}
        return cls(reservation=reservation, made_at=time.time(), is_reserved=False, holds=holds)

    def begin(self) -> None:
        slurm.change_reservation(
            "create",
            self.reservation,
            f"Nodes={','.join(self.holds)}",
            f"Users={os.getuid()}",
            "StartTime=now",
            "Duration=infinite",
            "Flags=FLEX,STATIC_ALLOC",  # the job has other nodes too, and Slurm must not swap a drained one out
            f"Comment={quote(json.dumps({'at': self.made_at, 'holds': self.holds}))}",
        )
        self.is_reserved = True
        for node, (_, comment) in self.holds.items():
            slurm.update_node(node, "State=RESUME", f"Comment={marks.without(comment)}")

    def restore(self) -> None:
        """A job that has begun runs on. A node that someone else has drained meanwhile keeps their reason."""
        if not self.holds:
            return
        records = read_again(self.holds)
        for node, (reason, comment) in self.holds.items():
            is_theirs = node in records and standing_of(records[node]).their_reason
            slurm.update_node(node, *([] if is_theirs else ["State=DRAIN", f"Reason={reason}"]), f"Comment={comment}")
        self.holds = {}
        slurm.change_reservation("update", self.reservation, f"Comment={_RETURNED}")

    def end(self) -> None:
        if self.is_reserved:
            self.restore()
            slurm.change_reservation("delete", self.reservation)


def end_all(own_prefix: str, any_prefix: str, known: Collection[Loan]) -> None:
    """This run's loans, and those that another has abandoned. One that fails does not keep the others."""
    found = [_stored(name, fields) for name, fields in slurm.reservations().items() if name.startswith(any_prefix)]
    loans = {
        loan.reservation: loan
        for loan in (*found, *(loan for loan in known if loan.holds))
        if loan and (loan.reservation.startswith(own_prefix) or time.time() - loan.made_at > _ABANDONED_AFTER)
    }
    failures = []
    for loan in loans.values():
        try:
            loan.end()
        except TopolabelError as error:
            failures += (
                [f"{', '.join(loan.holds)} in the reservation {loan.reservation}: {error}"] if loan.holds else []
            )
    if failures:
        raise WriteError(
            f"cannot drain again {'; '.join(failures)}. No job can land there, and the next run tries again"
        )


def _stored(reservation: str, fields: Mapping[str, str]) -> Loan | None:
    """None if the Comment is not ours. The reservation may then be all that keeps jobs away."""
    if fields.get("Comment") == _RETURNED:
        return Loan(reservation)
    try:
        stored = json.loads(unquote(fields.get("Comment", "")))
        holds = {node: [str(reason), str(comment)] for node, (reason, comment) in stored["holds"].items()}
        is_ours = all(reason.startswith(REASON_PREFIX) for reason, _ in holds.values())
        return Loan(reservation=reservation, made_at=float(stored["at"]), holds=holds) if is_ours else None
    except (ValueError, TypeError, LookupError, AttributeError):
        return None
