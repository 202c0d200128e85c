#!/usr/bin/env python3
"""The same program as the `expunge` command."""

from console.management.main import main

if __name__ == "__main__":
    main()
