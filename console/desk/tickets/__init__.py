"""Opening requests from a helpdesk’s export.

A ticket is known by its helpdesk and its reference. Imported again, it fills in only what its request lacked or
assumed: the kind, law and language until approval, and an address or ID until submission.

An import is one transaction, so other writers of the log wait for it. Text that is not Unicode is read as
Windows-1252, with a warning. The upload is never stored, though a proxy may buffer it in a file of its own.
"""
