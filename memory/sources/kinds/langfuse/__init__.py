"""Langfuse: traces with their observations and scores, which it deletes slowly and by ration."""
