"""`scontrol show nodes`, which with `-o` puts each record on one line.

For example:

    NodeName=gpu-001 Arch=aarch64 CoresPerSocket=72
       Gres=gpu:4(S:0-1)
       NodeAddr=10.0.0.7 NodeHostName=a02-c01 Version=24.11.5
       State=IDLE+CLOUD+DRAIN ThreadsPerCore=1
       Partitions=batch,debug
       CfgTRES=cpu=144,mem=900G,billing=144,gres/gpu=4
       Reason=bad fan [root@2026-01-05T10:00:00]
              and a second line
       InstanceId=i-0a1b2c3d InstanceType=p6e-gb200.36xlarge
"""

import re
from itertools import zip_longest

from topolabel.base.document import Document
from topolabel.providers.schedulers.slurm.records import NodeRecord, state_words

_TITLE = re.compile(r"^(?P<indent>[ \t]*)NodeName=(?P<name>\S+)", re.MULTILINE)
_FIELD = re.compile(r"\s(?P<key>NodeHostName|NodeAddr|State|Gres|Partitions|InstanceId|CPUEfctv|CPUTot)=(?P<value>\S*)")
_STAMP = r" \[[^\s\[\]]+@[^\[\]\n]*\]"
# What people typed, which may quote any field. It takes its own line and any deeper ones; with -o, it runs to the
# next field that can follow it.
_FREE_TEXT = re.compile(
    r"\n(?P<indent>[ \t]*)(?:Reason|Comment|Extra)=.*(?:\n(?P=indent)[ \t]+\S.*)*"
    rf"| (?:Reason=.*?{_STAMP}|Reason=|Comment=|Extra=).*?(?= (?:Comment|Extra|InstanceId|InstanceType)=|$)",
    re.MULTILINE,
)
_REASON_INDENT = 10  # of a reason's second line
_ALWAYS_PRINTED = "CfgTRES="


def read(document: Document) -> list[NodeRecord]:
    titles = list(_TITLE.finditer(document.text))
    titles = [title for title in titles if len(title["indent"]) != len(titles[0]["indent"]) + _REASON_INDENT]
    bodies = [
        document.text[title.end() : following.start() if following else None]
        for title, following in zip_longest(titles, titles[1:])
    ]
    if len(bodies) > 1 and _ALWAYS_PRINTED in bodies[-2] and _ALWAYS_PRINTED not in bodies[-1]:
        raise document.error("the output is cut short in this node's record; save it again", titles[-1].start())
    return [_record(title["name"], body) for title, body in zip(titles, bodies, strict=True)]


def _record(name: str, body: str) -> NodeRecord:
    typed: dict[str, str] = {}
    if "Reason=" in body or "Comment=" in body or "Extra=" in body:
        for text in _FREE_TEXT.finditer(body):
            key, _, value = text[0].strip().partition("=")
            typed.setdefault(key, value)
        body = _FREE_TEXT.sub("", body)
    reason = typed.get("Reason")
    fields: dict[str, str] = {}
    for key, value in _FIELD.findall(body):
        fields.setdefault(key, "" if value == "(null)" else value)
    cpus = fields.get("CPUEfctv") or fields.get("CPUTot", "")
    return NodeRecord(
        name,
        host_name=fields.get("NodeHostName") or None,
        address=fields.get("NodeAddr") or None,
        state=state_words(fields.get("State", "")),
        reason=reason and " ".join(re.sub(_STAMP, "", reason).split()),
        gres=fields.get("Gres", "" if "State" in fields else None),  # with neither, the lines were picked by grep
        partitions=tuple(filter(None, fields.get("Partitions", "").split(","))),
        instance_id=fields.get("InstanceId") or None,
        comment=typed.get("Comment"),
        cpus=int(cpus) if re.fullmatch("[0-9]{1,6}", cpus) else None,
    )
