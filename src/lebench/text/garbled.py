"""Accents that were saved in one encoding and read in another, as in a file that two editors have worked on."""

import re

# UTF-8 that was read as Latin-1 or Windows-1252.
_MOJIBAKE = re.compile(r"[ÃÂÅ][\x80-\xbf€‚ƒ„…†‡ˆ‰Š‹ŒŽ‘’“”•–—˜™š›œžŸ]|â[\x80€][\x80-\xbf™˜œ“”]")
# The second half of a garbled `à` is a no-break space, which is lost at the end of a field.
_HALF_OF_A_GRAVE = re.compile(r"Ã(?<![A-ZÇ]Ã)(?!\S)")


def _as_bytes(characters: str) -> bytes:
    return b"".join(each.encode("latin-1" if each <= "\xff" else "cp1252") for each in characters)


def mended(text: str) -> str:
    """`Ã©tÃ©` becomes `été`."""
    return _HALF_OF_A_GRAVE.sub("à", _MOJIBAKE.sub(lambda match: _as_bytes(match[0]).decode(), text))
