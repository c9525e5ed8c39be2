"""XML in the encoding that it declares. No DTD is read and no entity is expanded."""

from collections.abc import Callable
from pathlib import Path
from xml.parsers import expat

from lebench.data.textfile import read_bytes
from lebench.errors import UserError


class XmlReader:
    """A subclass handles elements as they come, so nesting costs nothing."""

    def __init__(self, path: Path, on_text: Callable[[str], None]) -> None:
        self.path, self._parser = path, expat.ParserCreate()
        self._parser.StartElementHandler, self._parser.EndElementHandler = self.start, self.end
        self._parser.CharacterDataHandler, self._parser.EntityDeclHandler = on_text, self._refuse_entity

    @property
    def line(self) -> int:
        return self._parser.CurrentLineNumber

    @property
    def where(self) -> str:
        return f"{self.path}:{self.line}"

    def attribute(self, element: str, attributes: dict[str, str], name: str) -> str:
        if name not in attributes:
            raise UserError(f"{self.where}: {element} has no {name}; it has {', '.join(attributes) or 'no attribute'}")
        return attributes[name]

    def _refuse_entity(self, *_: object) -> None:
        raise UserError(f"{self.where}: a transcript declares no entity")

    def start(self, element: str, attributes: dict[str, str]) -> None:
        raise NotImplementedError

    def end(self, element: str) -> None:
        raise NotImplementedError

    def parse(self) -> None:
        try:
            self._parser.Parse(read_bytes(self.path), True)
        except expat.ExpatError as error:
            cause = f"{expat.ErrorString(error.code)}; is the declared encoding the real one?"
            raise UserError(f"{self.path}:{error.lineno}: not well-formed XML ({cause})") from None
        except (LookupError, ValueError) as error:
            raise UserError(f"{self.path}:1: the declared encoding cannot be read ({error})") from None
