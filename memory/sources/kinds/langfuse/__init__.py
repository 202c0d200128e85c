"""Langfuse: traces with their observations and scores, which it deletes slowly and by ration.

A trace is a user's if it names them and nobody else, and a session's scores are if all of its traces are. A dataset
item belongs with its source trace, so once that has gone only the erasure and its re-checks tie it to the person.

Langfuse's cloud allows 50 to 1,000 delete requests a day. A trace that lies in several sessions never expires, and a
hold on a session covers it only through the session whose ID sorts first. A hold on its user always covers it.
"""
