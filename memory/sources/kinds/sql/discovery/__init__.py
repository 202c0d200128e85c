"""Working out a database's map from one example customer. `proposal.discover` is the way in.

Names only suggest a tie, or rule one out. Declared keys and the values themselves confirm it.
"""
