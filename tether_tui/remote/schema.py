"""The protocol as a JSON Schema, generated from its types. `python -m tether_tui.remote.schema` prints it."""

import json
import operator
from functools import reduce
from typing import Any

import msgspec

from tether_tui.core.events import EVENT_TYPES
from tether_tui.core.protocol import answer_type, command_types
from tether_tui.remote.replies import CommandDone, CommandFailed

AnyCommand: Any = reduce(operator.or_, command_types())


def protocol_schema() -> dict[str, Any]:
    commands = command_types()
    (command, done, failed, *rest), definitions = msgspec.json.schema_components(
        [AnyCommand, CommandDone, CommandFailed, *EVENT_TYPES.values(), *map(answer_type, commands)]
    )
    envelopes = [
        {
            "type": "object",
            "required": ["seq", "type", "channel", "data"],
            "properties": {
                "seq": {"type": ["integer", "null"]},
                "type": {"const": kind},
                "channel": {"const": channel},
                "data": data,
                "run": {"type": "string"},
            },
        }
        for (kind, channel), data in zip(EVENT_TYPES, rest, strict=False)
    ]
    answers = {
        f"{one.__name__}Answer": schema for one, schema in zip(commands, rest[len(envelopes) :], strict=True)
    }
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": "Tether's protocol",
        "$ref": "#/$defs/Envelope",
        "$defs": {
            "Envelope": {"oneOf": envelopes},
            "SocketMessage": {"oneOf": [{"$ref": "#/$defs/Envelope"}, done, failed]},
            "Command": command,
            **answers,
            **definitions,
        },
    }


if __name__ == "__main__":
    print(json.dumps(protocol_schema(), indent=1))
