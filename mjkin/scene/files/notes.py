"""Collects what a reader assumed, changed or left out of a file."""

import logging
from collections import defaultdict

from mjkin.errors import listed

_log = logging.getLogger("mjkin")

_MAX_UNUSED_LISTED = 20


class Notes:
    """Repairs, which may change the model, and parts of the file that have no use in it."""

    def __init__(self) -> None:
        self._names_by_sentence: dict[str, dict[str, None]] = defaultdict(dict)
        self._unused: dict[str, None] = {}

    def repair(self, sentence: str, name: str | None = None) -> None:
        """Record a repair. All names that are given with one sentence are listed at its `{}`."""
        names = self._names_by_sentence[sentence]
        if name is not None:
            names[name] = None

    def unused(self, what: str) -> None:
        """Record something that is not read, and that does not bear on the physics."""
        self._unused[what] = None

    def publish(self, label: str) -> tuple[list[str], list[str]]:
        """Log and return the repairs, as warnings, and the sentence on what is unused, if any."""
        repairs = [
            f"{label}: {sentence.format(listed(names)) if names else sentence}"
            for sentence, names in self._names_by_sentence.items()
        ]
        items = list(self._unused)
        if len(items) > _MAX_UNUSED_LISTED:
            items[_MAX_UNUSED_LISTED:] = [f"{len(items) - _MAX_UNUSED_LISTED} more"]
        unused = [f"{label}: Not used: {', '.join(items)}."] if items else []
        for level, sentences in ((logging.WARNING, repairs), (logging.INFO, unused)):
            for sentence in sentences:
                _log.log(level, "%s", sentence)
        return repairs, unused
