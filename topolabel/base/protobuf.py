"""Protobuf messages from a table of their fields, with no compiler and no generated code."""

from collections.abc import Mapping, Sequence
from typing import Any

from topolabel.base import extras


def classes(package: str, messages: Mapping[str, Sequence[str]], extra: str) -> dict[str, Any]:
    """Each field is `number name type`, with * for a list. The classes are by name."""
    descriptors = extras.load("google.protobuf.descriptor_pb2", extra)
    kinds = descriptors.FieldDescriptorProto
    file = descriptors.FileDescriptorProto(name=f"topolabel_{package}.proto", package=package, syntax="proto3")
    for name, fields in messages.items():
        message = file.message_type.add(name=name)
        for number, field_name, kind in map(str.split, fields):
            label = kinds.LABEL_REPEATED if kind.endswith("*") else kinds.LABEL_OPTIONAL
            field = message.field.add(name=field_name, number=int(number), label=label)
            if (kind := kind.removesuffix("*")) in messages:
                field.type, field.type_name = kinds.TYPE_MESSAGE, f".{package}.{kind}"
            else:
                field.type = kinds.Type.Value(f"TYPE_{kind.upper()}")
    built = extras.load("google.protobuf.message_factory", extra).GetMessages([file])
    return {name.removeprefix(f"{package}."): kind for name, kind in built.items()}
