"""A request from opening to closing. `actions.py` has all that can be done to one."""
