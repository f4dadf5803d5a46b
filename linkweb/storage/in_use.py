"""Windows deletes no file that a process has open or has mapped into memory."""

from collections.abc import Callable

ACCESS_DENIED, SHARING_VIOLATION = 5, 32


def unless_in_use(delete: Callable[..., object], *arguments: object) -> bool:
    """Whether it was deleted. What is in use is left for a later pruning."""
    try:
        delete(*arguments)
    except PermissionError as error:
        if getattr(error, "winerror", None) not in (ACCESS_DENIED, SHARING_VIOLATION):
            raise
        return False
    return True
