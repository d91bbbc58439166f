"""The two errors that users are meant to see. Each message is one line that names the cause."""


class InputError(Exception):
    """A file, folder, option or setting cannot be used. Commands exit with status 2."""


class CaptureRefusedError(Exception):
    """An image was read but shows too little usable finger. Commands exit with status 3."""
