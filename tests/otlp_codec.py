"""Runs under the Python that has opentelemetry-proto, and turns messages into JSON and back.

Each line of input is [message name, hex or fields], and each line of output is the other form."""
import json
import sys

from google.protobuf import json_format
from opentelemetry.proto.collector.profiles.v1development import profiles_service_pb2 as service
from opentelemetry.proto.profiles.v1development import profiles_pb2 as profiles

MESSAGES = {"file": profiles.ProfilesData, "request": service.ExportProfilesServiceRequest,
            "response": service.ExportProfilesServiceResponse}


def decode(message, data):
    """None if a field is one that the definitions do not have, or has another wire type."""
    message.ParseFromString(data)
    size = message.ByteSize()
    message.DiscardUnknownFields()
    fields = json_format.MessageToDict(message, preserving_proto_field_name=True,
                                       always_print_fields_with_no_presence=True)
    return fields if message.ByteSize() == size else None


for line in sys.stdin:
    name, given = json.loads(line)
    if isinstance(given, str):
        result = decode(MESSAGES[name](), bytes.fromhex(given))
    else:
        result = json_format.ParseDict(given, MESSAGES[name]()).SerializeToString().hex()
    print(json.dumps(result), flush=True)
