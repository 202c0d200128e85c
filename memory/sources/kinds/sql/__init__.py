"""Any SQL database, by a map that says how its rows are tied to people. `source.py` is the way in.

An erasure first collects the person's keys and keeps them encrypted, so a retry or a re-check still finds a late row
under a parent that has gone. It deletes children before parents, and last the tables that links read. It then
rebuilds full-text indexes, though PostgreSQL's own keep words until it vacuums.
"""
