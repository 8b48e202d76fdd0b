"""The one kind of failure that procmem explains to its user, and words for the system's own."""

import errno

_NEXT_STEPS = {
    **dict.fromkeys((errno.ENOSPC, errno.EDQUOT, errno.EFBIG), "Free some disk space, and try again."),
    **dict.fromkeys((errno.EACCES, errno.EPERM, errno.EROFS), "Check the permissions, or work in a copy of your own."),
}


class ProcmemError(Exception):
    """Something that could not be done. The message names the place and the next step."""


def explained(error: Exception) -> str:
    if not isinstance(error, OSError) or not error.errno:
        return str(error)
    place = f"{error.filename}: " if error.filename else ""
    return f"{place}{error.strerror}. {_NEXT_STEPS.get(error.errno, '')}".rstrip()
