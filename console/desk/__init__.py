"""Requests from people, and the work that answers them."""
