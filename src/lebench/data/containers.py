"""What libsndfile does not report: that a file is cut short, or that more follows the part that it read."""

import re
import struct
from collections.abc import Buffer

import soundfile

_UNKNOWN_LENGTH = 0x7F000000  # from here up, a size is the placeholder of a program that wrote to a pipe
_LEAST_BYTES_LOST = 1024
_STATED_SIZE = re.compile(r"^ *(?:data|SSND|Data Size|riff|Riff size) *: (\d+) \(should be (\d+)\)", re.MULTILINE)
_MP3_FRAME = re.compile(rb"\xff[\xe2\xe3\xf2\xf3\xfa\xfb]")  # the start of a frame of layer 3
_FLAC_START = re.compile(rb"fLaC[\0\x80]\0\0\x22")
_OGG_START = re.compile(rb"OggS\0\x02\0{8}")
_OGG_PAGE = re.compile(rb"OggS\0")
_LONGEST_OGG_PAGE = 65307
_HAS_FRAMES_AND_BYTES = 3  # flags of a Xing header


def _after_id3(content: memoryview) -> int:
    start = 0
    while content[start : start + 3] == b"ID3":
        start += 10 + sum(byte << 7 * place for place, byte in enumerate(reversed(content[start + 6 : start + 10])))
    return start


def stated_end_of_mp3(content: memoryview) -> int | None:
    """In bytes. Only a Xing or Info frame states the length; without one, libsndfile stops at its own estimate."""
    start = _after_id3(content)
    header = re.search(rb"(?:Xing|Info)(.{12})", content[start : start + 64], re.DOTALL)
    if not header:
        return None
    flags, _, size = struct.unpack(">III", header[1])
    return start + size if flags & _HAS_FRAMES_AND_BYTES == _HAS_FRAMES_AND_BYTES and size else None


def next_mp3(content: memoryview, end: int) -> memoryview | None:
    """The file that `cat` joined to one that ends there. Tags may lie between them."""
    rest = content[end:]
    if rest[:8] == b"APETAGEX":
        rest = rest[32 + int.from_bytes(rest[12:16], "little") :]
    if rest[:3] == b"TAG":
        rest = rest[128:]
    return rest if _MP3_FRAME.match(rest, _after_id3(rest)) and len(rest) > _LEAST_BYTES_LOST else None


def _ogg_lacks_its_end(content: memoryview) -> bool:
    """The last page must be whole, and flagged as the last."""
    for page in _OGG_PAGE.finditer(content, max(0, len(content) - 2 * _LONGEST_OGG_PAGE)):
        header = content[page.start() : page.start() + 27]
        if len(header) == 27 and header[5] & 4:
            sizes = content[page.start() + 27 : page.start() + 27 + header[26]]
            if page.start() + 27 + header[26] + sum(sizes) <= len(content):
                return False
    return True


def is_cut_short(sound: soundfile.SoundFile, frames_read: int, content: memoryview) -> bool:
    if sound.format == "MP3":
        return bool(stated_end_of_mp3(content)) and frames_read < sound.frames - 0.1 * sound.samplerate
    if sound.format == "OGG":
        return _ogg_lacks_its_end(content)
    if sound.format == "NIST":
        stated = re.search(rb"^sample_count -i (\d+)", content[:1024], re.MULTILINE)
        return bool(stated and frames_read < int(stated[1]) - _LEAST_BYTES_LOST // 2)
    sizes = [tuple(map(int, pair)) for pair in _STATED_SIZE.findall(sound.extra_info)]
    return any(found + _LEAST_BYTES_LOST < stated < _UNKNOWN_LENGTH for stated, found in sizes)


def holds_several(sound: soundfile.SoundFile, content: Buffer) -> bool:
    """Whether another Ogg or FLAC file follows the first."""
    start = {"OGG": _OGG_START, "FLAC": _FLAC_START}.get(sound.format)
    # The streams of one Ogg file, such as its sound and its cover, all start within its first bytes.
    return bool(start and start.search(content, _LEAST_BYTES_LOST))
