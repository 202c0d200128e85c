"""The sizes past which the built-in store refuses input."""

MAX_FILE = 50 * 2**20
MAX_CONVERSATION = 64 * 2**20
# Levels of arrays and objects in a conversation's messages. Python's JSON reader fails near 1,000.
MAX_NESTING = 100
MAX_KEYS = 10_000  # At the top level of one record.
MAX_APPENDED = 10_000  # Messages in one call.
MAX_INCLUDES = 20
MAX_INCLUDED = 2**20
