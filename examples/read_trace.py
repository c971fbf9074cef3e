"""Prints a trace's instructions and scalar stores, by docs/trace-format.md alone.

pip install zstandard
python3 examples/read_trace.py run.q7t
"""

import struct
import sys
import zlib
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

import zstandard

MESSAGE, DATA_END = 0x05, 0x0F
VERSION, EVENTS = 1, 3
SET, LOAD, STORE, CALL, ENTRY = 1, 2, 3, 7, 10
# The tags of the effects that have a first operand, and of those that have a second.
HAVING = [
    {1, 2, 3, 4, 5, 6, 10, 11, 15, 16},
    {2, 3, 6, 9, 10, 11, 12, 13, 15, 16, 21, 22},
]
CONSTANT, CODED = 16, 17
DIRECTIVE = NO_EFFECT = 7
JUMPS, HAS_MORE = 0x40, 0x80
WORD = 0xFFFF_FFFF


def blocks(trace: bytes) -> Iterator[tuple[int, bytes]]:
    """Each block's channel and body."""
    offset = 8
    while trace[offset] != DATA_END:
        opcode, length = struct.unpack_from("<BQ", trace, offset)
        record = trace[offset + 9 : offset + 9 + length]
        offset += 9 + length
        if opcode == MESSAGE:
            channel, checksum = struct.unpack_from("<H20xI", record)
            body = record[26:]
            if zlib.crc32(bytes([channel]) + body) != checksum:
                sys.exit("the trace is damaged")
            yield channel, body


@dataclass
class Part:
    data: bytes
    offset: int = 0

    def take(self, count: int) -> bytes:
        self.offset += count
        return self.data[self.offset - count : self.offset]

    def byte(self) -> int:
        return self.take(1)[0]

    def number(self, size: int) -> int:
        return int.from_bytes(self.take(size), "little", signed=True)


@dataclass
class Track:
    base: int = CONSTANT
    last: int = 0
    stride: int = 0

    def read(self, mode: int, part: Part, recent: list[int], visible: list[int]) -> int:
        if self.base != CODED:
            return (visible[self.base] + self.last) & WORD
        if mode == 0:
            return self.last
        if mode == 2:
            value = recent[part.byte()]
        else:
            step = self.stride if mode == 1 else part.number(1 << mode - 3)
            value = (self.last + step) & WORD
        self.stride, self.last = value - self.last, value
        recent[(value * 0x9E37_79B1 & WORD) >> 24] = value
        return value


class Template:
    def __init__(self, details: Part) -> None:
        self.tag, self.register, self.width, _slot = details.take(4)
        self.first, self.second = Track(), Track()
        for track, tags in zip([self.first, self.second], HAVING):
            if self.tag in tags:
                track.base = details.byte()
                track.last = 0 if track.base == CODED else details.number(4) & WORD


@dataclass
class Site:
    length: int = 3
    target: int = 0
    templates: dict[int, Template] = field(default_factory=dict)


def physical(window: int, register: int) -> int:
    """Which of the 64 address registers has that name in the window."""
    return (8 * window + register - (16 if window & register & 8 else 0)) % 64


def events(body: bytes) -> Iterator[str | None]:
    """A line for each instruction of a chunk, and None for each other event."""
    block = Part(zstandard.decompress(body[4:]))
    parts = [Part(block.take(size)) for size in struct.unpack("<7I", block.take(28))]
    _head, details, _others, controls, first, second, _data = parts
    sites: defaultdict[int, Site] = defaultdict(Site)
    recent = [0] * 256
    files = [[0] * 64 for _ in range(8)]
    visible: list[int] = []
    core = window = pc = position = 0
    stores = ""

    for control in controls.data:
        site = sites[((pc >> 1) + (pc >> 13) * 1237) % 4096]
        low, high = control & 7, control >> 3 & 7
        if high == DIRECTIVE:
            if low == 0:
                yield None
            elif low == 1:
                core, window = details.take(2)
            elif low == 2:
                pc = details.number(4) & WORD
            elif low == 3:
                site.length = len(details.take(details.byte() & 0x7F))
            elif low == 4:
                site.templates[position] = Template(details)
            elif low == 5:
                site.target = (pc + details.number(4)) & WORD
            elif low == 7:
                owner, number = details.take(2)
                files[owner][number] = details.number(4) & WORD
            continue

        # Every effect reads the registers as they were before the instruction.
        if position == 0:
            visible = [files[core][physical(window, n)] for n in range(16)] + [0]
        if low != NO_EFFECT:
            effect = site.templates[position]
            value = effect.first.read(low, first, recent, visible)
            address = effect.second.read(high, second, recent, visible)
            if effect.tag in (SET, LOAD, CALL, ENTRY):
                own = address & 7 if effect.tag == ENTRY else window
                result = pc + site.length if effect.tag == CALL else value
                files[core][physical(own, effect.register)] = result
            elif effect.tag == STORE:
                stores += f" [{address:#x}:{effect.width}] = {value:#x}"
        position += 1
        if not control & HAS_MORE:
            yield f"core {core} pc {pc:#x}{stores}"
            pc = site.target if control & JUMPS else (pc + site.length) & WORD
            position, stores = 0, ""


def main(path: Path) -> None:
    index = 0
    for channel, body in blocks(path.read_bytes()):
        if channel == VERSION and body[:4] != struct.pack("<I", 3):
            sys.exit(f"{path} is not in format 3; q7dbg record converts it")
        for line in events(body) if channel == EVENTS else []:
            if line:
                print(index, line)
            index += 1


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(Path(sys.argv[1]))
