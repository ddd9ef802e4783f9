"""The errors that users meet. Each message is one line that names the cause and, where there is one, the way out."""


class LFToolError(Exception):
    """A job that cannot be done. The command line prints the message and exits with status 1."""


class UsageError(LFToolError, ValueError):
    """A wrong call, such as an unknown method. The command line exits with status 2."""


class Cancelled(Exception):
    """Raise this from a `progress` callback to stop the work."""
