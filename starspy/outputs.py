"""Writing files so that each is at all times either the old one or the complete new one."""

import os
import stat
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from typing import BinaryIO

from starspy.errors import OutputError, explained

STANDARD_OUTPUT = ("/dev/stdout", "/dev/fd/1")


class Output:
    """A file that is written beside its target. A device or a pipe, which cannot be replaced, is written directly."""

    def __init__(self, path: str) -> None:
        self.path = path
        self._target = os.path.realpath(path)
        self._draft: str | None = None
        with self._explained():
            if not os.path.basename(path) or os.path.isdir(path):
                raise IsADirectoryError("it must name a file, not a folder")
            if _is_stream(path):
                # Opened anew, a redirected standard output would have its own position, and be written over.
                self.file: BinaryIO = open(os.dup(1) if path in STANDARD_OUTPUT else path, "ab")  # noqa: SIM115
                return
            old = os.stat(path) if os.path.exists(path) else None
            if old and not os.access(path, os.W_OK):
                raise PermissionError("Permission denied")
            folder, name = os.path.split(self._target)
            if len(os.fsencode(name)) > os.pathconf(folder, "PC_NAME_MAX"):
                raise OSError("File name too long")
            draft = os.path.join(folder, f".{name[:40]}.{os.urandom(4).hex()}.tmp")
            self.file = open(draft, "xb")  # noqa: SIM115
            self._draft = draft
            if old:
                os.fchmod(self.file.fileno(), stat.S_IMODE(old.st_mode))

    def _explained(self) -> AbstractContextManager[None]:
        return explained(OutputError, f"cannot write {self.path or repr(self.path)}")

    def write(self, data: bytes | memoryview) -> None:
        with self._explained():
            self.file.write(data)

    def write_all(self, pieces: Iterable[bytes | memoryview]) -> None:
        for piece in pieces:
            self.write(piece)

    def finish(self) -> None:
        with self._explained():
            self.file.close()

    def publish(self) -> None:
        if self._draft:
            with self._explained():
                os.replace(self._draft, self._target)
            self._draft = None

    def discard(self) -> None:
        with suppress(OSError):
            self.file.close()
        if self._draft:
            with suppress(OSError):
                os.unlink(self._draft)


def _is_stream(path: str) -> bool:
    return os.path.exists(path) and (not os.path.isfile(path) or path.startswith(("/dev/std", "/dev/fd/")))


@contextmanager
def replacing(*paths: str) -> Iterator[list[Output]]:
    """No file takes its place until all are complete; then they do, in the order given."""
    with ExitStack() as stack:
        outputs = []
        for path in paths:
            outputs.append(Output(path))
            stack.callback(outputs[-1].discard)
        yield outputs
        for output in outputs:
            output.finish()
        for output in outputs:
            output.publish()


def check_outputs(outputs: Iterable[str], inputs: Iterable[str]) -> None:
    """Before any work: each output can be written, and none is an input."""
    sources = [(path, os.stat(0 if path == "-" else path)) for path in inputs if path == "-" or os.path.exists(path)]
    for output in outputs:
        if output == "-":
            raise OutputError("an output needs a file's name, not -; for standard output, try /dev/stdout")
        if _is_stream(output) and not os.path.isdir(output):
            continue
        for path, status in sources:
            if os.path.exists(output) and os.path.samestat(status, os.stat(output)):
                name = "standard input" if path == "-" else path
                raise OutputError(f"writing {output} would destroy the input {name}; choose another name")
        Output(output).discard()
