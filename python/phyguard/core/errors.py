"""The errors that users see."""

import errno

DAMAGE = (ValueError, LookupError, TypeError, AttributeError, ArithmeticError, RecursionError)
"""What parsing and taking apart a damaged document can raise."""


class PhyGuardError(Exception):
    """Something that the user can mend. The message is one line: the input, what is wrong, what to do."""


class InputError(PhyGuardError, ValueError):
    """A file, stream or parameter cannot be used as it is."""


class ModelError(PhyGuardError):
    """A model file is damaged, or does not fit what it is asked to judge."""


def describe(error: BaseException) -> str:
    """Return any exception as one line for a person."""
    if isinstance(error, PhyGuardError):
        text = str(error)
    elif isinstance(error, OSError) and error.filename:
        text = f"{error.filename}: {error.strerror}"
    elif isinstance(error, OSError) and error.errno == errno.ENOSPC:
        text = f"the disk is full ({error.strerror})"
    else:
        text = f"{type(error).__name__}: {error}"
    return " ".join(text.split())
