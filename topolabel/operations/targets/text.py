"""An output that is only text, which the front end prints or saves."""

from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass

from topolabel.base.progress import Progress
from topolabel.clients.cluster_view import ClusterView
from topolabel.generators.contract import Generated
from topolabel.model.snapshot import Snapshot
from topolabel.operations.targets.contract import Plan, Written
from topolabel.writers import files


@dataclass(frozen=True, slots=True)
class TextTarget:
    generate: Callable[[Snapshot, ClusterView], Generated]
    path: str | None = None  # to save it here instead

    def plan(self, snapshot: Snapshot, cluster: ClusterView, held: ExitStack) -> Plan:
        generated = self.generate(snapshot, cluster)

        def write(progress: Progress) -> Written:
            if not self.path:
                return Written(text=generated.text)
            return Written(summary=f"Wrote {self.path}", changed=files.write(self.path, generated.text))

        return Plan(findings=generated.findings, write=write)
