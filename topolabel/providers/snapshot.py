"""A stored snapshot as a source."""

from topolabel.model.readings import Reading, Trust
from topolabel.providers.saved_file import SavedFile
from topolabel.store import snapshot


def recognises(file: SavedFile) -> bool:
    return "format" in file.first_object


def read_saved(file: SavedFile) -> list[Reading]:
    stored = snapshot.from_data(file.first_object, file.document.name)
    reading = Reading(
        source=file.document.name,
        trust=Trust.SNAPSHOT,
        covers=stored.covers,
        nodes=stored.nodes,
        findings=stored.findings,
        cables=stored.cables,
        link_faults=stored.link_faults,
        link_reports=stored.link_reports,
        switch_groups=stored.switch_groups,
        racks=stored.racks,
        taken_at=stored.taken_at,
    )
    return [reading]
