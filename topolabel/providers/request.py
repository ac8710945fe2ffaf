"""What a live provider is given to work with."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

from topolabel.base.progress import Progress, no_progress
from topolabel.clients.cluster_view import ClusterView
from topolabel.model.readings import Reading


def _read_or_fail(part: str, read: Callable[[], list[Reading]]) -> list[Reading]:
    return read()


@dataclass(frozen=True, slots=True)
class ProviderRequest:
    nodes: Sequence[str] | None = None
    fallback_nodes: Sequence[str] | None = None  # to ask in place of all of Slurm's, if it does not list these
    progress: Progress = no_progress
    cluster: ClusterView = field(default_factory=ClusterView)
    credentials_path: str | None = None
    page_size: int | None = None
    wants_link_health: bool = False  # the command is about links, so what an API knows of their health is read too
    known: Sequence[Reading] = ()  # what the files among the sources said
    credentials: Mapping[str, str] | None = field(default=None, repr=False)  # in place of the file's
    # For a provider with `READS_IN_PARTS`. Under `--keep-going`, a part that fails costs the other parts nothing.
    read_part: Callable[[str, Callable[[], list[Reading]]], list[Reading]] = _read_or_fail
