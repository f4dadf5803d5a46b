#!/usr/bin/env python
"""The same as the `linkclerk` command, for use from a checkout."""

from linkweb.cli import main

if __name__ == "__main__":
    main()
