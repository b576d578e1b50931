"""What the reading sides of the chat fakes share."""

from fakes.service import Received, visible


class Reading:
    """A mixin for a `Service`.

    Each reading request uses up one of `read_faults`. Each edit, reaction or answer to a press
    uses up one of `change_faults`. Neither touches `faults`.
    """

    def __init__(self):
        super().__init__()
        self.reads = []
        self.read_faults = []
        self.change_faults = []
        self.people = {self.user: "Ada", self.colleague: "Ben", self.stranger: "Cleo"}

    def read(self, request, handler, *arguments):
        self.reads.append(request)
        return self.attempt(self.read_faults, request, handler, arguments)

    def change(self, request, handler, *arguments):
        return self.attempt(self.change_faults, request, handler, arguments)

    def attempt(self, faults, request, handler, arguments):
        def accept():
            with self.lock:
                return handler(*arguments)

        with self.lock:
            fault = faults.pop(0) if faults else None
        return fault(request, accept) if fault else accept()

    def record_edit(self, message_id, seen):
        for received in self.messages:
            if received.id == message_id:
                received.edits.append(visible(seen.text))


def written(message_id, chat, thread, text):
    """What `write` returns. It can be replied or reacted to, but is not in `messages`."""
    return Received(chat, thread, text, text, [], [], [], {}, {}, id=message_id)
