"""Files in an S3-compatible store, of which only the parts that are read are fetched."""

import errno
import io
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from botocore.config import Config
from botocore.exceptions import (
    BotoCoreError,
    ClientError,
    ConnectTimeoutError,
    ReadTimeoutError,
    SSLError,
)
from django.core.files import File
from storages.backends.s3 import S3Storage

LEAST_FETCHED = 2**16
MOST_AHEAD = 2**24
ANSWER_SECONDS = 10

_next_try = 0.0
"""While the store hangs, the time before which nothing is asked of it."""


@contextmanager
def _as_os_errors() -> Iterator[None]:
    """So that a store fails in the same way as a disk.

    One that hangs is tried only now and then, or it would hold every thread of the web server.
    """
    global _next_try
    if time.monotonic() < _next_try:
        raise OSError(errno.EIO, "the S3 store does not answer")
    if _next_try:
        _next_try = time.monotonic() + ANSWER_SECONDS / 2
    try:
        yield
    except (ConnectTimeoutError, ReadTimeoutError) as error:
        _next_try = _next_try or time.monotonic() + ANSWER_SECONDS / 2
        raise OSError(errno.EIO, "the S3 store does not answer") from error
    except ClientError as error:
        _next_try, code = 0, error.response["Error"]["Code"]
        number = errno.ENOENT if code in ("404", "NoSuchKey", "NoSuchBucket") else errno.EIO
        raise OSError(number, f"the S3 store answered {code}") from error
    except SSLError as error:
        text = "the S3 store's certificate is not trusted (see REQUESTS_CA_BUNDLE)"
        raise OSError(errno.EIO, text) from error
    except BotoCoreError as error:
        raise OSError(errno.EIO, "the S3 store cannot be reached") from error
    _next_try = 0


class Bucket(S3Storage):
    def __init__(self, **options: Any) -> None:
        # The keys are always given, so there is nothing to ask a cloud's metadata service.
        os.environ["AWS_EC2_METADATA_DISABLED"] = "true"
        config = Config(
            s3={"addressing_style": "path"},
            connect_timeout=5,
            read_timeout=ANSWER_SECONDS,
            retries={"mode": "standard", "total_max_attempts": 2},
            max_pool_connections=32,
            request_checksum_calculation="when_required",
            response_checksum_validation="when_required",
        )
        super().__init__(client_config=config, **options)

    @_as_os_errors()
    def reach(self) -> None:
        self.bucket.meta.client.head_bucket(Bucket=self.bucket_name)

    @_as_os_errors()
    def prepare(self) -> None:
        """Create the bucket, unless it is there."""
        try:
            self.reach()
        except FileNotFoundError:
            place = {"CreateBucketConfiguration": {"LocationConstraint": self.region_name}}
            self.bucket.create(**({} if self.region_name == "us-east-1" else place))

    @_as_os_errors()
    def slices(self, name: str) -> "Slices":
        return Slices(self.bucket.Object(self._normalize_name(name)))

    def _open(self, name: str, mode: str = "rb") -> "File[bytes]":
        return File(_Ranges(self.slices(name)), name)  # type: ignore[arg-type]

    _save = _as_os_errors()(S3Storage._save)
    delete = _as_os_errors()(S3Storage.delete)
    exists = _as_os_errors()(S3Storage.exists)
    listdir = _as_os_errors()(S3Storage.listdir)
    get_modified_time = _as_os_errors()(S3Storage.get_modified_time)


class Slices:
    """An object as bytes. Each slice is one request."""

    def __init__(self, stored: Any) -> None:
        self._client, self._size = stored.meta.client, int(stored.content_length)
        self._place = {"Bucket": stored.bucket_name, "Key": stored.key}

    def __len__(self) -> int:
        return self._size

    @_as_os_errors()
    def __getitem__(self, part: slice, /) -> bytes:
        start, stop, _ = part.indices(self._size)
        if start >= stop:
            return b""
        found = self._client.get_object(**self._place, Range=f"bytes={start}-{stop - 1}")
        return bytes(found["Body"].read())


class _Ranges(io.RawIOBase):
    """An object as a file. While it is read in order, ever more is fetched ahead."""

    def __init__(self, content: Slices) -> None:
        self._content, self.size = content, len(content)
        self._position = self._start = 0
        self._fetched = b""

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        position = offset + (0, self._position, self.size)[whence]
        if position < 0:
            raise OSError(errno.EINVAL, os.strerror(errno.EINVAL))
        self._position = position
        return position

    def readall(self) -> bytes:
        return self.read(max(self.size - self._position, 0)) or b""

    def readinto(self, buffer: Any) -> int:
        view = memoryview(buffer).cast("B")
        wanted, done = min(len(view), self.size - self._position), 0
        while done < wanted:
            if not 0 <= self._position - self._start < len(self._fetched):
                self._fetch(wanted - done)
            part = memoryview(self._fetched)[self._position - self._start :][: wanted - done]
            view[done : done + len(part)] = part
            done, self._position = done + len(part), self._position + len(part)
        return done

    def _fetch(self, wanted: int) -> None:
        is_in_order = self._position == self._start + len(self._fetched)
        size = min(max(wanted, 2 * len(self._fetched) * is_in_order, LEAST_FETCHED), MOST_AHEAD)
        self._fetched = self._content[self._position : self._position + size]
        self._start = self._position
