"""XML, with the lines of its faults, and without entities."""

import re
from itertools import islice
from pathlib import Path
from xml.etree.ElementTree import ParseError
from xml.parsers.expat import ErrorString, errors

from feint.errors import InputError

_CUT_OFF = {
    errors.codes[message]
    for message in (
        errors.XML_ERROR_NO_ELEMENTS,
        errors.XML_ERROR_UNCLOSED_TOKEN,
        errors.XML_ERROR_PARTIAL_CHAR,
        errors.XML_ERROR_UNCLOSED_CDATA_SECTION,
    )
}


def refuse_entities(data: bytes, path: Path) -> None:
    """No network tool writes entities, and a few lines of them can expand to gigabytes."""
    if b"<!ENTITY" in data.replace(b"\0", b""):  # UTF-16 too.
        raise InputError("declares XML entities, which are not read", path)


def is_cut_off(error: Exception) -> bool:
    return isinstance(error, ParseError) and error.code in _CUT_OFF


def xml_error(error: Exception, path: Path, lines_above: int = 0) -> InputError:
    if not isinstance(error, ParseError):
        return InputError(f"its encoding cannot be read ({error}); save the file as UTF-8", path, 1)
    cause = "the XML is cut off" if is_cut_off(error) else f"this is not XML: {ErrorString(error.code)}"
    return InputError(cause, path, lines_above + error.position[0])


def line_of_element(data: bytes, tag: str, index: int) -> int | None:
    """The line on which the element of this tag and index starts."""
    starts = re.finditer(rb"<!--.*?(?:-->|\Z)|<((?:\w+:)?%b)[\s/>]" % tag.encode(), data, re.DOTALL)
    found = next(islice((start for start in starts if start[1]), index, None), None)
    return data.count(b"\n", 0, found.start()) + 1 if found else None
