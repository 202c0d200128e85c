"""Any SQL database, by a map that says how its rows are tied to people. `source.py` is the way in."""
