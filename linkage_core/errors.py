class InputError(ValueError):
    """A fault in what the user gave. The message names the cause, the place and the way out."""
