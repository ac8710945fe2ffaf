"""One line for an error that nothing expected. It needs no import that could fail for want of memory."""

import errno
import os
import sys
import traceback
from contextlib import suppress

_OUT_OF_MEMORY = "ran out of memory; allow the process more, or give it less input"


def report(error: BaseException | None) -> None:
    with suppress(OSError, MemoryError):  # the exit status still says it
        if error:
            traceback.clear_frames(error.__traceback__)  # they hold whatever filled the memory
            if os.environ.get("TOPOLABEL_TRACEBACK"):
                traceback.print_exception(error)
            print(f"error: {_in_words(error)}", file=sys.stderr)


def _in_words(error: BaseException) -> str:
    """The error's own text is left out, since it may quote a secret."""
    error = error.__cause__ or error
    if isinstance(error, MemoryError) or (isinstance(error, OSError) and error.errno == errno.ENOMEM):
        return _OUT_OF_MEMORY
    places = [
        f" in {module}, line {line}"
        for frame, line in traceback.walk_tb(error.__traceback__)
        if (module := frame.f_globals.get("__name__", "")).startswith("topolabel.")
    ]
    cause = f" ({os.strerror(error.errno)})" if isinstance(error, OSError) and error.errno else ""
    return f"unexpected {type(error).__name__}{cause}{''.join(places[-1:])}; TOPOLABEL_TRACEBACK=1 shows more"
