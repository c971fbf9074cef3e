"""Prints the instructions and stores of a trace, by docs/trace-format.md alone.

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
STORE = 3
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

    def distance(self) -> int:
        zigzag = shift = 0
        while True:
            byte = self.byte()
            zigzag |= (byte & 0x7F) << shift
            shift += 7
            if byte < 0x80:
                return (zigzag >> 1) ^ -(zigzag & 1)


@dataclass
class Track:
    last: int = 0
    stride: int = 0

    def read(self, mode: int, part: Part, recent: list[int]) -> int:
        if mode == 0:
            return self.last
        if mode == 2:
            value = recent[part.byte()]
        else:
            value = (self.last + (self.stride if mode == 1 else part.distance())) & WORD
        self.stride, self.last = value - self.last, value
        recent[(value * 0x9E37_79B1 & WORD) >> 24] = value
        return value


@dataclass
class Slot:
    length: int = 3
    target: int = 0
    shapes: list[bytes] = field(default_factory=list)
    tracks: defaultdict[int, list[Track]] = field(
        default_factory=lambda: defaultdict(lambda: [Track(), Track()])
    )


def events(body: bytes) -> Iterator[str | None]:
    """A line for each instruction of a chunk, and None for each other event."""
    block = Part(zstandard.decompress(body[4:]))
    parts = [Part(block.take(size)) for size in struct.unpack("<7I", block.take(28))]
    _head, controls, details, first, second, modes, _others = parts
    slots: defaultdict[int, Slot] = defaultdict(Slot)
    recent = [0] * 256
    core = next_pc = 0

    for control in controls.data:
        flags = details.byte() if control & 0x80 else 0
        if flags & 1:
            yield None
            continue
        if flags & 2:
            core, _window = details.take(2)
        pc = (next_pc + (details.distance() if flags & 4 else 0)) & WORD
        slot = slots[(pc >> 1) % 4096]
        if flags & 8:
            slot.length = len(details.take(details.byte() & 0x7F))
        if flags & 16:
            slot.shapes = [details.take(4) for _ in range(details.byte())]
        successor = control >> 4 & 3
        if successor == 2:
            slot.target = (pc + details.distance()) & WORD
        next_pc = slot.target if successor else (pc + slot.length) & WORD

        line = f"core {core} pc {pc:#x}"
        for position, (tag, _register, width, _slot) in enumerate(slot.shapes):
            mode = modes.byte() if position else control
            tracks = slot.tracks[position]
            value = tracks[0].read(mode & 3, first, recent)
            address = tracks[1].read(mode >> 2 & 3, second, recent)
            if tag == STORE:
                line += f" [{address:#x}:{width}] = {value:#x}"
        yield line


def main(path: Path) -> None:
    index = 0
    for channel, body in blocks(path.read_bytes()):
        if channel == VERSION and body[:4] != struct.pack("<I", 2):
            sys.exit(f"{path} is not in format 2; q7dbg record converts it")
        for line in events(body) if channel == EVENTS else []:
            if line:
                print(index, line)
            index += 1


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(Path(sys.argv[1]))
