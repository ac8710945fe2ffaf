"""`nvidia-smi -q -x`.

For example:

    <nvidia_smi_log>
      <driver_version>570.124.06</driver_version>
      <gpu id="00000008:01:00.0">
        <fabric>
          <state>Completed</state>
          <status>Success</status>
          <cliqueId>32766</cliqueId>
          <clusterUuid>3f2a9c1e-7b4d-4e8a-9c21-5d6e7f8a9b0c</clusterUuid>
        </fabric>
      </gpu>
    </nvidia_smi_log>
"""

import re
from xml.etree import ElementTree
from xml.parsers import expat

from topolabel.base import transcript
from topolabel.base.document import Document
from topolabel.base.errors import InputError
from topolabel.model.nodes import Gpu, State, pci_id
from topolabel.providers.gpu import gpu_state
from topolabel.providers.gpu.gpu_state import FabricFields, Judgement, NodeReport

_END = "</nvidia_smi_log>"
_PATHS = {
    "state": "state",
    "status": "status",
    "cluster_uuid": "clusterUuid",
    "clique_id": "cliqueId",
    "summary": "health/summary",
    "bandwidth": "health/bandwidth",
    "route_unhealthy": "health/route_unhealthy",
    "incorrect_configuration": "health/incorrect_configuration",
}
# The clock tables are most of the document, so they are blanked before parsing. Their line breaks stay, for errors.
_CLOCKS = re.compile(r"<supported_clocks>\s*<.*?</supported_clocks>", re.DOTALL)
_NO_MARKUP = re.compile(r"^[^<>\n]*+<[0-9?].*+", re.MULTILINE)  # as in the `[00:01<00:05]` of a progress bar


def read(host: str, document: Document) -> NodeReport:
    root = _parse(document)
    gpus = root.findall("gpu")
    if not gpus:
        return gpu_state.unknown(host, "nvidia-smi lists no GPU")
    judgements = [_judge(gpu) for gpu in gpus]
    details = tuple(
        Gpu(
            pci=pci_id(gpu.get("id")),
            uuid=gpu_state.gpu_uuid(gpu.findtext("uuid")),
            module=gpu_state.number(gpu.findtext("platformInfo/module_id")),
            partition=judgement.partition,
            fabric_guid=gpu_state.fabric_guid(gpu.findtext("platformInfo/gpu_fabric_guid")),
        )
        for gpu, judgement in zip(gpus, judgements, strict=True)
    )
    trays = (
        gpu_state.tray_position(
            gpu.findtext("platformInfo/chassis_serial_number"),
            gpu.findtext("platformInfo/slot_number"),
            gpu.findtext("platformInfo/tray_index"),
        )
        for gpu in gpus
    )
    tray = next((tray for tray in trays if tray), None)
    driver = gpu_state.without_remark(root.findtext("kmd_version") or root.findtext("driver_version") or "")
    return gpu_state.combine(host, judgements, details, tray, driver or None, root.findtext("gpu/product_name"))


def _parse(document: Document) -> ElementTree.Element:
    # Starting at the root leaves out the DOCTYPE, so no DTD is loaded and no entity can be defined.
    start = document.text.index("<nvidia_smi_log")
    end = document.text.find(_END, start)
    if end < 0:
        raise document.error("the XML is cut short: it has no closing </nvidia_smi_log>", len(document.text) - 1)
    if document.text.find("<nvidia_smi_log", end) >= 0:
        raise document.error("several nodes' XML with no host names; save each under its host's name", end)
    body = _NO_MARKUP.sub(_without_progress, document.text[start : end + len(_END)])
    try:
        return ElementTree.fromstring(_CLOCKS.sub(lambda clocks: "\n" * clocks.group().count("\n"), body))
    except ElementTree.ParseError as error:
        line_in_body, _column = error.position
        line = document.line_at(start) + line_in_body - 1
        raise InputError(f"bad XML: {expat.ErrorString(error.code)}", document.name, line) from None


def _without_progress(line: re.Match[str]) -> str:
    return "" if transcript.is_progress(line[0]) else line[0]


def _judge(gpu: ElementTree.Element) -> Judgement:
    fabric = gpu.find("fabric")
    if fabric is None:  # drivers before 525, which know no multi-node NVLink
        return gpu_state.NO_NVLINK
    fields = FabricFields(**{name: fabric.findtext(path) for name, path in _PATHS.items()})
    if gpu_state.number(fields.clique_id) is None:  # driver 615 deprecates it for a list of cliques
        listed = fabric.findtext("cliques/clique_entry[clique_type='Unicast Pointer']/clique_id")
        fields = fields._replace(clique_id=listed or fields.clique_id)
    if fields.cluster_uuid is None and gpu_state.number(fields.clique_id) is not None:
        return Judgement(state=State.UNKNOWN, reason="the XML has a cliqueId, but has lost its clusterUuid")
    return gpu_state.judge(gpu_state.from_old_driver(fields))
