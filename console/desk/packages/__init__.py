"""Access requests, and the package of a person’s data that answers one.

A package is deleted when it expires or is replaced, when its request is rejected or cancelled, and before the receipt
of any erasure whose person it names. After a delete through the API it goes within a minute, which needs a running
server. A retention rule, or the delete of a single file, leaves it until it expires.
"""
