"""The proofs that an outsider can check. Nothing here needs Django, a database or a data folder."""
