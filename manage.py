#!/usr/bin/env python
"""The `dentweb` command, for use from a checkout."""

from dentweb.cli import main

if __name__ == "__main__":
    main()
