"""Reading what training wrote for TensorBoard."""

from tensorboardX.proto.event_pb2 import Event


def recorded(file):
    """The (update, name) of each figure in an event file."""
    content, found = file.read_bytes(), set()
    while content:  # each record: its length, a checksum, the event, a checksum
        end = 12 + int.from_bytes(content[:8], "little")
        event = Event.FromString(content[12:end])
        found.update((event.step, value.tag) for value in event.summary.value)
        content = content[end + 4 :]
    return found
