"""The contract suite, for every kind of source. A kind joins by having a module in `worlds`."""

import pkgutil

import pytest

from console.desk.models import ErasureRequest
from console.people import content, lookups
from memory.sources import registry
from memory.sources.base import CONTENT
from memory.sources.holdings import referrer
from memory.sources.testing import NEIGHBOUR, PERSON, SourceContract
from tests.sources import worlds

# A second world for one kind, such as on PostgreSQL, is a module named <kind>_<variant>.
KINDS = ["builtin", *(kind for kind in registry.kinds() if kind != "manual")]
OTHER_WORLDS = {module.name for module in pkgutil.iter_modules(worlds.__path__)}
OTHER_WORLDS -= {kind.replace("-", "_") for kind in KINDS}
KINDS += ["+".join(name.rsplit("_", 1)).replace("_", "-") for name in sorted(OTHER_WORLDS)]


class TestContract(SourceContract):
    @pytest.fixture
    def expunge(self, expunge, no_worker):
        """In this process, which is far quicker."""
        return expunge

    @pytest.fixture(params=KINDS)
    def world(self, request, open_world):
        return open_world(request.param)

    def test_unreachable_is_unknown_and_a_retry_resumes(self, world, desk):
        super().test_unreachable_is_unknown_and_a_retry_resumes(world, desk)
        assert ErasureRequest.objects.get().erasure.receipts.count() == 1

    def test_staff_can_preview_what_it_holds(self, world, support, workspace):
        world.put(PERSON, "their secret", 2)
        world.put(NEIGHBOUR, "a neighbour", 2)
        person = lookups.look_up(actor=support, ids=[PERSON])
        person = lookups.give_reason(actor=support, person=person, reason="complaint")
        seen = []
        for holding in content.holdings(actor=support, person=person):
            source = holding.source.name
            for item in (each for each in holding.listing.items if each.kind in CONTENT):
                ref = referrer(workspace, source)(item)
                preview = content.preview(actor=support, person=person, source=source, ref=ref)
                seen.append(preview.content or str(preview.messages).encode())
        assert [(b"their secret" in each, b"neighbour" in each) for each in seen] == [(True, False)] * 2
