from unittest.mock import patch

from django.db import transaction

from memory.models import MemoryFile
from memory.sources.base import SourceError
from memory.sources.kinds.builtin import Builtin
from tests.sources.worlds import Base
from tests.support import remember


class World(Base):
    def start(self):
        self.patches = [patch.object(Builtin, "batch_size", 50)]
        self.patches[0].start()

    @transaction.atomic
    def put(self, identifier, text, count):
        for number in range(count):
            remember(self.workspace, identifier, f"{number}.md", text)

    def count(self, identifier):
        return MemoryFile.objects.filter(scope__owner__member__external_ids__value=identifier).count()

    def break_down(self):
        """It cannot be down while the console is up, so this only shows what the console would do."""
        self.patches.append(patch.object(Builtin, "find", side_effect=SourceError("It is down.")))
        self.patches[-1].start()
        return self.patches[-1].stop

    def stop(self):
        for each in self.patches:
            each.stop()
