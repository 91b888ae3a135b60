"""Rewrites as well-formed XML what TinyXML-2, the parser of MuJoCo and ROS, lets through."""

import re

_MARKUP = re.compile(
    r"(?P<cdata><!\[CDATA\[.*?]]>)"
    r"|(?P<directive><(?!!--)[!?][^>]*>)"
    r"""|<\s*(?P<end>/?)(?P<name>[^\s<>/"'=!]+)"""
    r"""(?P<rest>(?:[^"'<>]|"[^"]*"|'[^']*')*+)>""",
    re.DOTALL,
)
_ATTRIBUTE_VALUE = re.compile(r"""=\s*(?:"[^"]*"|'[^']*')""")
_BARE_AMPERSAND = re.compile(r"&(?!(?:amp|lt|gt|quot|apos|#\d\d+|#x[\da-fA-F]{2,});)")
_CONTROL_CHARACTER = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f]")
_MODEL_ROOTS = ("robot", "mujoco")


def well_formed(text: str) -> tuple[str, int]:
    """Escape stray characters, and drop all outside the root element. Line numbers are kept.

    Faults of structure, such as a tag that is never closed, remain for the parser to report.
    Also returns the line of the first element after the root's end, or 0.
    """
    text = _CONTROL_CHARACTER.sub(" ", text)
    tokens = list(_MARKUP.finditer(text))
    starts = [index for index, token in enumerate(tokens) if token["name"] and not token["end"]]
    if not starts:
        return text, 0
    first = next(
        (i for i in _top_level(tokens, starts[0]) if tokens[i]["name"] in _MODEL_ROOTS), starts[0]
    )
    position, depth = tokens[first].start(), 0
    pieces = ["\n" * text.count("\n", 0, position)]
    for token in tokens[first:]:
        pieces.append(
            _BARE_AMPERSAND.sub("&amp;", text[position : token.start()]).replace(">", "&gt;")
        )
        pieces.append(_rewritten(token))
        position, depth = token.end(), depth + _depth_change(token)
        if not depth:
            break
    later = next((tokens[i].start() for i in starts if tokens[i].start() >= position), None)
    line = 0 if later is None else text.count("\n", 0, later) + 1
    return "".join(pieces) + (text[position:] if depth else ""), line


def _top_level(tokens: list[re.Match[str]], first: int) -> list[int]:
    indices, depth = [], 0
    for index in range(first, len(tokens)):
        if not depth and not tokens[index]["end"]:
            indices.append(index)
        depth += _depth_change(tokens[index])
    return indices


def _depth_change(token: re.Match[str]) -> int:
    if not token["name"] or token["rest"].endswith("/"):
        return 0
    return -1 if token["end"] else 1


def _rewritten(token: re.Match[str]) -> str:
    if token["cdata"]:
        return token[0]
    if token["directive"]:
        return "\n" * token[0].count("\n")
    name = re.sub(r"[^\w:.-]", "_", token["name"])
    return f"<{token['end']}{name}{_ATTRIBUTE_VALUE.sub(_escaped_value, token['rest'])}>"


def _escaped_value(match: re.Match[str]) -> str:
    """The added space parts an attribute from one that follows it directly."""
    return _BARE_AMPERSAND.sub("&amp;", match[0]).replace("<", "&lt;") + " "
