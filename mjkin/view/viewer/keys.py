"""The names of keys."""

from mjkin.errors import unknown_name
from mjkin.view.render.quality import RenderValueError

# Each is GLFW's KEY_ constant, in lower case. Any other key is called by its character.
NAMED_KEYS = (
    *("space", "enter", "tab", "backspace", "escape", "insert", "delete", "home", "end"),
    *("left", "right", "up", "down", "page_up", "page_down"),
    *(f"f{number}" for number in range(1, 13)),
    *(f"kp_{number}" for number in range(10)),
)


def checked_key(key: object) -> str:
    """The one name for a key, whatever its case."""
    if isinstance(key, str):
        name = "space" if key == " " else key.lower()
        if name in NAMED_KEYS or (len(name) == 1 and name.isprintable()):
            return name
    raise unknown_name("key", key, NAMED_KEYS, RenderValueError)
