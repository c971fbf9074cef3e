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
SET, LOAD, STORE, CALL, RETW, ENTRY = 1, 2, 3, 7, 9, 10
# The tags of the effects that have a first operand, and of those that have a second.
HAVING = [
    {1, 2, 3, 4, 5, 6, 10, 11, 15, 16},
    {2, 3, 6, 9, 10, 11, 12, 13, 15, 16, 21, 22},
]
OTHER_EVENT, NEW_CONTEXT, NEW_PC, NEW_CODE, NEW_TEMPLATES, NEW_REGISTER = range(32, 38)
JUMPS, NEW_TARGET = 0x80, 0x40
CODED, ABSENT = 16, 5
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


class Predictor:
    def __init__(self, modes: Part, operands: Part) -> None:
        self.modes, self.operands = modes, operands
        self.tracks = [(0, 0)] * 4096

    def read(self, track: int) -> int | None:
        """The next coded operand, or None if its effect is absent."""
        mode, (last, stride) = self.modes.byte(), self.tracks[track]
        if mode == ABSENT:
            return None
        step = mode * stride if mode < 2 else self.operands.number(1 << mode - 2)
        value = (last + step) & WORD
        self.tracks[track] = value, step or stride
        return value


class Sum:
    def __init__(self, flags: int, details: Part) -> None:
        self.terms = [details.take(2) for bit in (1, 2) if flags & bit]
        self.constant = details.number(4) if flags & 4 else 0
        self.shift, self.bits = details.take(2) if flags & 8 else (0, 32)

    def value(self, visible: list[int]) -> int:
        total = self.constant
        for register, exponent in self.terms:
            total += (-1 if exponent & 0x80 else 1) * visible[register] << exponent % 32
        return (total & WORD) >> self.shift & (1 << self.bits) - 1


class Template:
    def __init__(self, details: Part) -> None:
        self.tag, self.register, self.width, last = details.take(4)
        self.slot = last & 7
        self.sums: list[Sum | None] = []
        for tags in HAVING:
            flags = details.byte() if self.tag in tags else 0
            self.sums.append(None if flags == CODED else Sum(flags, details))


@dataclass
class Site:
    length: int = 3
    target: int = 0
    templates: list[Template] = field(default_factory=list)


class Chunk:
    def __init__(self, body: bytes) -> None:
        frames = zstandard.ZstdDecompressor().stream_reader(
            body[4:], read_across_frames=True
        )
        unpacked = frames.read()
        stored = int.from_bytes(body[:4], "little") - len(unpacked)
        block = Part(unpacked + body[len(body) - stored :])
        sizes = struct.unpack("<7I", block.take(28))
        parts = [Part(block.take(size)) for size in sizes]
        _head, self.details, _others, self.controls, modes, operands, _data = parts
        self.predictor = Predictor(modes, operands)
        self.sites: defaultdict[int, Site] = defaultdict(Site)
        self.files = [[0] * 64 for _ in range(8)]
        self.core = self.window = self.pc = 0

    def site_number(self) -> int:
        return ((self.pc >> 1) + (self.pc >> 13) * 1237) % 4096

    def physical(self, name: int) -> int:
        """Which of the 64 address registers has that name in the window."""
        return (8 * self.window + name - (16 if self.window & name & 8 else 0)) % 64

    def follow(self, directive: int) -> None:
        details, site = self.details, self.sites[self.site_number()]
        if directive == NEW_CONTEXT:
            self.core, self.window = details.take(2)
        if directive == NEW_PC:
            self.pc = details.number(4) & WORD
        if directive == NEW_CODE:
            site.length = len(details.take(details.byte() & 0x7F))
        if directive in (NEW_CODE, NEW_TEMPLATES):
            site.templates = [Template(details) for _ in range(details.byte())]
        if directive == NEW_REGISTER:
            core, number = details.take(2)
            self.files[core][number] = details.number(4) & WORD

    def instruction(self, ending: int) -> str:
        number, file = self.site_number(), self.files[self.core]
        site, line = self.sites[number], f"core {self.core} pc {self.pc:#x}"
        # Every effect reads the registers as they were before the instruction.
        visible = [file[self.physical(name)] for name in range(16)]
        slots: list[int] = []
        for effect in site.templates:
            position, operands = slots.count(effect.slot), []
            slots.append(effect.slot)
            for which, known in enumerate(effect.sums):
                track = (number + effect.slot + 677 * (2 * position + which)) % 4096
                operand = known.value(visible) if known else self.predictor.read(track)
                if operand is None:
                    break
                operands.append(operand)
            else:
                value, second = operands
                if effect.tag in (RETW, ENTRY):
                    self.window = second & 7
                if effect.tag in (SET, LOAD, CALL, ENTRY):
                    result = self.pc + site.length if effect.tag == CALL else value
                    file[self.physical(effect.register)] = result
                if effect.tag == STORE:
                    line += f" [{second:#x}:{effect.width}] = {value:#x}"
        if ending & NEW_TARGET:
            site.target = (self.pc + self.details.number(4)) & WORD
        self.pc = site.target if ending & JUMPS else (self.pc + site.length) & WORD
        return line

    def events(self) -> Iterator[str | None]:
        """A line for each instruction, and None for each other event."""
        for control in self.controls.data:
            if control == OTHER_EVENT:
                yield None
            elif OTHER_EVENT < control < JUMPS:
                self.follow(control)
            else:
                for left in reversed(range(control & 31)):
                    yield self.instruction(0 if left else control)


def main(path: Path) -> None:
    index = 0
    for channel, body in blocks(path.read_bytes()):
        if channel == VERSION and body[:4] != struct.pack("<I", 3):
            sys.exit(f"{path} is not in format 3; q7dbg record converts it")
        for line in Chunk(body).events() if channel == EVENTS else []:
            if line:
                print(index, line)
            index += 1


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(Path(sys.argv[1]))
