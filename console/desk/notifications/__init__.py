"""Telling staff by e-mail, and the helpdesk by webhook."""
