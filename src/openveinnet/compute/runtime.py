"""Run an ONNX graph on the processor."""

import math
from typing import TypeAlias

import onnxruntime  # type: ignore[import-untyped]

from openveinnet.compute.cores import usable_cores

Session: TypeAlias = onnxruntime.InferenceSession

_MAX_THREADS = 4  # one image has too little work for more
_SMALL_INPUT = 128 * 128  # pixels; waking a second thread for each layer costs what it saves


def open_session(graph: bytes) -> Session:
    """Given bytes, the runtime does not follow a model's references to other files."""
    session = _session(graph, 1)
    threads = min(usable_cores(), _MAX_THREADS)
    if threads > 1 and math.prod(session.get_inputs()[0].shape[1:]) > _SMALL_INPUT:
        return _session(graph, threads)
    return session


def _session(graph: bytes, threads: int) -> Session:
    onnxruntime.disable_telemetry_events()  # for a program that imported the runtime before this package
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 4  # failures reach the user as exceptions
    options.intra_op_num_threads = threads  # left to itself, it takes cores that the process must keep off
    # Idle threads would otherwise spin on the cores that the next capture's crop needs.
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    return onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])
