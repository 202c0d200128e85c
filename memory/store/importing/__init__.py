"""Loading conversation files and memory folders into the built-in store. `run.load` is the way in.

A second copy of a stored conversation only adds to it. Where a key's values differ, the longer copy's leads and the
other is kept in `other_values`, but a value that an erasure blanked stays blank. A key whose name an export uses for
something else, such as `source`, becomes `imported_source`. A changed file replaces an older stored one.
"""
