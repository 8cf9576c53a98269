"""The rules by which PyPI refuses a wheel.

They come from https://docs.pypi.org/archives/ and from the upload code of PyPI's server, Warehouse.
Only a wheel without ZIP64 can pass here, which is stricter than PyPI.
"""

from __future__ import annotations

import base64
import csv
import hashlib
import io
import re
import struct
import zipfile

from packaging.metadata import Metadata
from packaging.utils import parse_wheel_filename

MAX_SIZE = 100 << 20

# The tags that PyPI takes, for the systems and processors that diewith has.
PLATFORM_TAG = re.compile(
    r"any|macosx_(1[1-5]|26)_0_(x86_64|arm64)|manylinux2014_(x86_64|i686|aarch64|armv7l)"
    r"|(many|musl)linux_\d+_\d+_(x86_64|i686|aarch64|armv7l|riscv64)"
)


class RefusedError(Exception):
    """PyPI would not take the file."""


def require(condition: object, otherwise: str) -> None:
    if not condition:
        raise RefusedError(otherwise)


def check_wheel(filename: str, data: bytes) -> None:
    name, version, _, tags = parse_wheel_filename(filename)
    require(len(data) <= MAX_SIZE, "the file is too large")
    require(version.local is None, f"{version} is a local version")
    for tag in tags:
        require(PLATFORM_TAG.fullmatch(tag.platform), f"{tag.platform} is not a supported platform")
    with zipfile.ZipFile(io.BytesIO(data)) as wheel:
        check_layout(wheel, data)
        info = f"{name}-{version}.dist-info"
        for member in "METADATA", "WHEEL", "RECORD":
            require(f"{info}/{member}" in wheel.namelist(), f"{info}/{member} is missing")
        metadata = Metadata.from_email(wheel.read(f"{info}/METADATA"), validate=True)
        require((metadata.name, metadata.version) == (name, version), "METADATA disagrees with the file's name")
        for licence in metadata.license_files or []:
            require(f"{info}/licenses/{licence}" in wheel.namelist(), f"the licence {licence} is missing")
        check_record(wheel, f"{info}/RECORD")


def check_layout(wheel: zipfile.ZipFile, data: bytes) -> None:
    """Check that reading the archive from its start finds just what its central directory lists."""
    header, end_record = struct.Struct("<4s2xHH4xLLLHH"), struct.Struct("<4s4xHHLLH")
    names = wheel.namelist()
    require(len(set(names)) == len(names), "a name is there twice")
    offset = directory_size = 0
    for member in wheel.infolist():
        name = member.filename
        require(not re.search(r"[\x00-\x20\x7f]", name), f"{name!r} has an unprintable character")
        require(not member.comment, f"{name} has a comment")
        require(member.header_offset == offset, f"there is stray data before {name}")
        _, flags, method, checksum, packed, size, name_size, extra_size = header.unpack_from(data, offset)
        require(not flags & 8, f"{name} has a data descriptor")
        require(method in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED), f"{name} has an unsupported compression")
        local = (data[offset + header.size :][:name_size], checksum, packed, size)
        listed = (name.encode(), member.CRC, member.compress_size, member.file_size)
        require(local == listed, f"the two headers of {name} disagree")
        offset += header.size + name_size + extra_size + packed
        directory_size += 46 + name_size + len(member.extra)
    ending = end_record.pack(b"PK\5\6", len(names), len(names), directory_size, offset, 0)
    require(data[offset + directory_size :] == ending, "the central directory is malformed, or data follows it")


def check_record(wheel: zipfile.ZipFile, record: str) -> None:
    def row(name: str) -> list[str]:
        data = wheel.read(name)
        digest = base64.urlsafe_b64encode(hashlib.sha256(data).digest()).decode().rstrip("=")
        return [name, "", ""] if name == record else [name, f"sha256={digest}", str(len(data))]

    listed = csv.reader(wheel.read(record).decode().splitlines())
    require(sorted(listed) == sorted(map(row, wheel.namelist())), "RECORD does not match the files")
