"""A packed inventory must answer as a plain list of its items would."""

from datetime import UTC, datetime
from unittest.mock import patch

from hypothesis import given
from hypothesis import strategies as st

from memory.sources.base import CONTENT, PLACE, Item, Kind
from memory.sources.packed_items import PackedItems

HANDLES = ["", "a", "A", "b\udcff", "c"]


@given(
    st.lists(st.tuples(st.sampled_from(Kind), st.sampled_from(HANDLES)), max_size=12),
    st.sets(st.sampled_from(HANDLES)),
)
def test_it_keeps_each_item_its_order_and_its_handles_main_item(drawn, asked):
    at = datetime(2026, 1, 1, tzinfo=UTC)
    items = [
        Item(kind, "user:zoë", *PLACE, str(n), handle, updated_at=at)
        for n, (kind, handle) in enumerate(drawn)
    ]
    alike = {handle: [item for item in items if item.handle == handle] for handle in HANDLES}
    main = [min(each, key=lambda item: item.kind not in CONTENT) for each in alike.values() if each]
    main.sort(key=items.index)
    with patch("memory.sources.packed_items.PAGE", 3):
        packed = PackedItems(iter(items))
        assert list(packed) == [packed[n] for n in range(len(packed))] == items
        assert {handle: packed.with_handle(handle) for handle in HANDLES} == alike
        assert list(packed.are_first()) == [item is alike[item.handle][0] for item in items]
        assert list(packed.main()) == main
        assert list(packed.main(asked)) == [item for item in main if item.handle in asked]
