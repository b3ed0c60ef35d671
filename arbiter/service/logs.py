"""Structured logs on standard error: a fixed message and named fields, as text or as JSON lines."""

import logging
import sys
from datetime import UTC, datetime

from arbiter.text import printable
from engine import jsontext

_BUILT_IN = {*vars(logging.makeLogRecord({})), "message", "asctime"}


class _Formatter(logging.Formatter):
    def __init__(self, role: str, as_json: bool) -> None:
        super().__init__()
        self._role, self._as_json = role, as_json

    def format(self, record: logging.LogRecord) -> str:
        time = (
            datetime.fromtimestamp(record.created, UTC)
            .isoformat(timespec="milliseconds")
            .replace("+00:00", "Z")
        )
        fields = {name: value for name, value in vars(record).items() if name not in _BUILT_IN}
        fields = {
            name: value if isinstance(value, int | float) else str(value) for name, value in fields.items()
        }
        trace = self.formatException(record.exc_info) if record.exc_info else ""
        if self._as_json:
            head = {
                "time": time,
                "level": record.levelname.lower(),
                "role": self._role,
                "message": record.getMessage(),
            }
            return jsontext.dumps(head | fields | ({"traceback": trace} if trace else {}))
        pairs = (
            f"{name}={jsontext.dumps(value) if ' ' in str(value) else value}"
            for name, value in fields.items()
        )
        line = " ".join([time, f"{record.levelname:<7} {self._role:<10}", record.getMessage(), *pairs])
        return "\n    ".join(map(printable, [line, *trace.splitlines()]))


def configure(role: str, log_format: str) -> None:
    handler = logging.StreamHandler(sys.stderr)
    handler.setFormatter(_Formatter(role, log_format == "json"))
    logging.basicConfig(level=logging.WARNING, handlers=[handler], force=True)
    for package in ("arbiter", "workers"):
        logging.getLogger(package).setLevel(logging.INFO)
