"""Plain data as a typed model. Models are dataclasses and TypedDicts, which pydantic checks."""

import json
from collections.abc import Hashable
from functools import cache
from typing import Annotated, Any, Literal, cast

from annotated_types import Ge

from lebench.errors import UserError

type Count = Annotated[int, Ge(0)]
type Positive = Annotated[int, Ge(1)]
# A whole number stays one, since a config's digest tells 15 from 15.0.
type Number = Annotated[int, Ge(0)] | Annotated[float, Ge(0)]


def _describe(fault: Any, data: Any) -> str:
    """pydantic's location also names the members of a union, which are left out here."""
    keys = []
    for key in fault["loc"]:
        if isinstance(data, dict) and key in data:
            keys.append(key)
            data = data[key]
    name = ".".join(keys)
    if fault["type"] in ("extra_forbidden", "unexpected_keyword_argument"):
        return f"there is no key {name}"
    if fault["type"] == "missing" and isinstance(data, dict):
        return f"{'.'.join([*keys, fault['loc'][-1]])} is missing"
    return f"{str(data)[:80]} is not a valid {name or 'content'} ({fault['msg'].lower()})"


@cache
def adapter_of(model: Any) -> Any:
    from pydantic import TypeAdapter

    return TypeAdapter(model)


def validated[T](model: type[T], data: Any, where: object, other_keys: Literal["forbid", "allow"] = "forbid") -> T:
    """Values end up in shell scripts, so no text passes for a number."""
    from pydantic import ValidationError

    try:
        return adapter_of(cast(Hashable, model)).validate_json(json.dumps(data), strict=True, extra=other_keys)
    except ValidationError as error:
        first, *others = error.errors()
        # Of a union of both kinds of number, the wider one says what is allowed.
        is_any_number = first["type"] == "int_type" and others and others[0]["type"] == "float_type"
        fault = others[0] if is_any_number and others[0]["input"] == first["input"] else first
        raise UserError(f"{where}: {_describe(fault, data)}") from None
