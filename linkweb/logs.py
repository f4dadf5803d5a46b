"""The log: one JSON object a line, holding nothing that could quote a record or a secret."""

import json
import logging
import sys
import threading
import traceback
import warnings
from datetime import UTC, datetime

FIELDS = (
    *("request", "method", "route", "status", "seconds", "errors"),
    *("job", "kind", "attempt", "outcome", "queue", "exit_code"),
)
"""What a message may bring as `extra`."""


class Formatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        line: dict[str, object] = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat("T", "milliseconds"),
            "level": record.levelname.lower(),
            "logger": record.name,
            "process": record.process,
        }
        if record.name.startswith("linkweb."):
            line["message"] = record.getMessage()
            line |= {name: vars(record)[name] for name in FIELDS if name in vars(record)}
        else:
            # A library's arguments may be anything. Text without any may have been filled in.
            is_template = record.args and isinstance(record.msg, str)
            line["message"] = record.msg if is_template else "(withheld)"
            line["place"] = f"{record.pathname}:{record.lineno}"
        if record.exc_info and record.exc_info[1]:
            line |= about(record.exc_info[1])
        return json.dumps(line, default=str)


def about(error: BaseException | None) -> dict[str, object]:
    """For `extra`: the error and its causes, by type and place. Their text may quote a record."""
    found: list[dict[str, object]] = []
    while error is not None:
        frames = traceback.extract_tb(error.__traceback__)
        trace = [f"{frame.filename}:{frame.lineno} in {frame.name}" for frame in frames]
        code = getattr(error, "pgcode", None) or getattr(error, "sqlite_errorname", None)
        code = error.errno if isinstance(error, OSError) else code
        found.append({"type": type(error).__qualname__, "code": code, "trace": trace})
        error = error.__cause__ or error.__context__
    return {"errors": found}


def log_everything() -> None:
    """Warnings and uncaught errors go to the log too. Python would print their text."""

    def uncaught(error: BaseException | None) -> None:
        if not isinstance(error, KeyboardInterrupt | SystemExit):
            logging.getLogger(__name__).error("An error was not caught.", extra=about(error))

    def warned(message: object, category: type, filename: str, lineno: int, *_: object) -> None:
        logging.getLogger(__name__).warning("%s at %s:%s", category.__name__, filename, lineno)

    warnings.showwarning = warned  # type: ignore[assignment]
    sys.excepthook = lambda _, error, __: uncaught(error)
    sys.unraisablehook = lambda caught: uncaught(caught.exc_value)
    threading.excepthook = lambda caught: uncaught(caught.exc_value)
