"""The commands that start without Django, which takes several times as long to load as they take to run.

Each module has a Typer `app`.
"""
