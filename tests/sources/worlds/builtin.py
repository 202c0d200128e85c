from unittest.mock import patch

from django.db import transaction

from memory.models import Conversation, MemoryFile, Workspace
from memory.sources import testing
from memory.sources.base import SourceError
from memory.sources.kinds.builtin import Builtin
from tests.support import converse, remember


class World(testing.World):
    kind = "builtin"

    def start(self):
        self.workspace = Workspace.objects.get()
        self.patches = [patch.object(Builtin, "batch_size", 50)]
        self.patches[0].start()

    @transaction.atomic
    def put(self, identifier, text, count):
        for number in self.numbers(identifier, count):
            remember(self.workspace, identifier, f"{number}.md", text)

    def count(self, identifier):
        return self.files(identifier).count()

    def files(self, identifier):
        return MemoryFile.objects.filter(scope__owner__member__external_ids__value=identifier)

    def holds(self, text):
        files = (bytes(file.content).decode() for file in MemoryFile.objects.all())
        return any(
            text in each for each in [*files, *Conversation.objects.values_list("messages", flat=True)]
        )

    def backdate(self, identifier, moment):
        self.files(identifier).update(updated_at=moment)

    def talk(self, conversation, text):
        converse(self.workspace, None, conversation, text)

    def sources(self):
        return [Builtin(self.workspace)]

    def break_down(self):
        """It cannot be down while the console is up, so this only shows what the console would do."""
        self.patches.append(patch.object(Builtin, "find", side_effect=SourceError("It is down.")))
        self.patches[-1].start()
        return self.patches[-1].stop

    def stop(self):
        for each in self.patches:
            each.stop()
