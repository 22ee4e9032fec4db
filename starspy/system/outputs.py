"""Files are written atomically, so that each is at all times either the old one or the complete new one."""

import errno
import os
import re
import stat
import threading
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress

from starspy.errors import OutputError, explained
from starspy.system.signals import deferred_interrupts


def write_fully(descriptor: int, data: bytes | memoryview) -> None:
    """Write all of the data, even to a pipe that another program has made non-blocking."""
    rest = memoryview(data).cast("B") if len(data) else memoryview(b"")
    while len(rest):
        try:
            rest = rest[os.write(descriptor, rest) :]
        except BlockingIOError:
            import select

            select.select([], [descriptor], [])


class Output:
    """A file being written, as a temporary draft beside its target. A device or a pipe is written directly."""

    def __init__(self, path: str) -> None:
        self.path, self.target = path, os.path.realpath(path)
        self.draft: str | None = None
        self.durable = False
        # If it were closed while a thread writes, the descriptor could come to mean another file.
        self._in_use = threading.Lock()
        with self._explained():
            if not os.path.basename(path) or os.path.isdir(path):
                raise IsADirectoryError("it must name a file, not a folder")
            if (inherited := _descriptor_of(path)) is not None:
                # If it were opened anew, a redirected file would have a second position, and be written over.
                self.descriptor = os.dup(inherited)
            elif _is_stream(path):
                self.descriptor = os.open(path, os.O_WRONLY)
            else:
                self._open_draft()

    def _open_draft(self) -> None:
        """Create the draft with the old file's permissions, after checking that it could take the target's place."""
        old = None
        with suppress(FileNotFoundError):  # Another run may rename the file at any moment.
            old = os.stat(self.path)
            if not os.access(self.path, os.W_OK):
                os.close(os.open(self.path, os.O_WRONLY))  # This fails with the true reason.
        folder, name = os.path.split(self.target)
        if len(os.fsencode(name)) > os.pathconf(folder, "PC_NAME_MAX"):
            raise OSError("File name too long")
        draft = os.path.join(folder, f".{name[:40]}.{os.urandom(4).hex()}.tmp")
        self.descriptor, self.draft = os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o666), draft
        if old:
            os.fchmod(self.descriptor, stat.S_IMODE(old.st_mode))

    def _explained(self) -> AbstractContextManager[None]:
        return explained(OutputError, f"cannot write {self.path or repr(self.path)}")

    def write(self, data: bytes | memoryview) -> int:
        with self._explained(), self._in_use:
            write_fully(self.descriptor, data)
        return len(data)

    def write_all(self, pieces: Iterable[bytes | memoryview]) -> None:
        for piece in pieces:
            self.write(piece)

    def write_durably(self, pieces: Iterable[bytes | memoryview]) -> None:
        self.write_all(pieces)
        self.sync()

    def sync(self) -> None:
        """Force the file to disk, or a power cut could leave the new name on an empty file."""
        with self._explained(), self._in_use:
            _sync(self.descriptor)
        self.durable = True

    def rewrite_start(self, data: bytes) -> None:
        """Overwrite the first bytes of a draft, for a header that is known only at the end."""
        with self._explained(), self._in_use:
            os.pwrite(self.descriptor, data, 0)

    def flush(self) -> None:
        """Do nothing, as nothing is buffered. Libraries that take a file call it."""

    def close(self) -> None:
        with self._explained(), self._in_use:
            descriptor, self.descriptor = self.descriptor, -1
            if descriptor >= 0:
                os.close(descriptor)

    def discard(self) -> None:
        """Close the file, and delete the draft unless it has already replaced the target."""
        with suppress(OutputError):
            self.close()
        if self.draft:
            with suppress(OSError):
                os.unlink(self.draft)


def _descriptor_of(path: str) -> int | None:
    """Return the descriptor that a path such as /dev/stdout names, itself or through links."""
    for _ in range(8):
        if found := re.fullmatch(r"/dev/std(out|err)|/(?:dev|proc/self)/fd/(\d+)", os.path.abspath(path)):
            return int(found[2]) if found[2] else {"out": 1, "err": 2}[found[1]]
        if not os.path.islink(path):
            break
        path = os.path.join(os.path.dirname(path), os.readlink(path))
    return None


def _is_stream(path: str) -> bool:
    """Return whether the path names a descriptor, a pipe or a device, none of which can be replaced."""
    if _descriptor_of(path) is not None:
        return True
    with suppress(OSError):
        return not stat.S_ISREG(os.stat(path).st_mode)
    return False


def _sync(descriptor: int) -> None:
    """Force a file or folder to disk, where the system can."""
    try:
        os.fsync(descriptor)
    except OSError as error:
        if error.errno not in (errno.EINVAL, errno.ENOTSUP):  # Pipes and some file systems cannot sync.
            raise


@contextmanager
def replacing(*paths: str) -> Iterator[list[Output]]:
    """Yield an Output for each path. When the block succeeds, they replace their targets in the order given."""
    with ExitStack() as stack:
        outputs = []
        for path in paths:
            outputs.append(Output(path))
            stack.callback(outputs[-1].discard)
        yield outputs
        for output in outputs:
            output.close()
        _publish([output for output in outputs if output.draft])


def _publish(outputs: list[Output]) -> None:
    """Rename the drafts. Neither a signal nor another process that writes the same files can come between them."""
    with _locked(os.path.dirname(outputs[-1].target) if len(outputs) > 1 else None), deferred_interrupts():
        for index, output in enumerate(outputs):
            try:
                os.replace(output.draft or "", output.target)
            except OSError as error:
                kept = ", and ".join(f"the new {each.path} is kept as {each.draft}" for each in outputs[index:])
                for each in outputs:
                    each.draft = None
                raise OutputError(f"cannot replace {output.path}: {error.strerror}; {kept}") from error
            output.draft = None
    for output in outputs:
        if output.durable:
            with (
                explained(OutputError, f"cannot force {output.path} to disk"),
                _opened(os.path.dirname(output.target)) as folder,
            ):
                if folder is not None:
                    _sync(folder)


@contextmanager
def _opened(folder: str | None) -> Iterator[int | None]:
    """Yield the folder's descriptor, or None for a folder that may be written but not read."""
    descriptor = os.open(folder, os.O_RDONLY) if folder and os.access(folder, os.R_OK) else None
    try:
        yield descriptor
    finally:
        if descriptor is not None:
            os.close(descriptor)


@contextmanager
def _locked(folder: str | None) -> Iterator[None]:
    """Lock the folder itself, which leaves no file behind."""
    with _opened(folder) as descriptor:
        if descriptor is not None:
            import fcntl

            with suppress(OSError):  # Some network file systems have no locks.
                fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield


def check_outputs(outputs: Iterable[str], inputs: Iterable[str]) -> None:
    """Raise an OutputError unless each output can be written and none is an input. Call it before any work."""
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
