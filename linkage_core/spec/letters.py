"""The names of the sources in specs, calls and columns."""

from string import ascii_lowercase
from typing import Annotated

import msgspec

LETTERS = ascii_lowercase
"""Users call the sources a, b, c and so on."""
Letter = Annotated[str, msgspec.Meta(pattern="^[a-z]$", max_length=1)]
