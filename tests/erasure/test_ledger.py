from threading import Event, Thread

from django.db import connection, transaction

from console.erasure import ledger
from tests.support import only_on


@only_on("postgresql")
def test_records_that_are_added_at_once_form_one_chain(workspace):
    added = Event()

    def add_slowly():
        with transaction.atomic():
            ledger.add(workspace, "hold", "H-FIRST", {})
            added.set()
            Event().wait(0.5)
        connection.close()

    slow = Thread(target=add_slowly)
    slow.start()
    added.wait(5)
    ledger.add(workspace, "hold", "H-SECOND", {})
    slow.join()
    first, second = workspace.ledgerrecord_set.order_by("name")
    assert (first.unwritten["previous"], second.unwritten["previous"]) == (None, first.name)
