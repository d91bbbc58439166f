"""The two errors that users are meant to see. Each message is one line that names the cause."""

FAULT_STATUS = 70
"""A command's exit status after any other error, in place of Python's 1, which means "no match"."""

_EXTRAS = {
    "train": ("torch", "loky", "onnx", "safetensors", "tensorboard", "filelock", "sklearn"),
    "serve": ("fastapi", "fastapi_offline", "prometheus_client", "starlette", "uvicorn"),
    "cards": ("serial",),
    "mqtt": ("paho",),
    "osdp": ("osdp",),
    "postgres": ("psycopg",),
    "cluster": ("distributed",),
}


class InputError(Exception):
    """A file, folder, option or setting cannot be used. Commands exit with status 2."""


class CaptureRefusedError(Exception):
    """An image was read but shows too little usable finger. Commands exit with status 3."""

    code: str = "refused"
    """The reason, for programs. It stays the same when the message is reworded."""

    def __init__(self, *args: object, code: str | None = None) -> None:
        super().__init__(*args)
        if code:
            self.code = code

    def naming(self, capture: object) -> "CaptureRefusedError":
        """The same refusal, saying which capture it is about."""
        return CaptureRefusedError(f"{capture} is refused: {self}", code=self.code)


def missing_extra(error: ModuleNotFoundError) -> str | None:
    """How to get the module, if an extra brings it. pip finds the extra in the copy that is installed."""
    module = (error.name or "").partition(".")[0]
    for extra, modules in _EXTRAS.items():
        if module in modules:
            return f'this needs {module}, of the {extra} extra; run: pip install "openveinnet[{extra}]"'
    return None
