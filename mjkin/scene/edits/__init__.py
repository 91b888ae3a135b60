"""Run-time edits of a compiled model: carried into a rebuild, or written back into its spec."""

from mjkin.scene.edits.carry import Baseline, recompute_constants, shared_ids
from mjkin.scene.edits.write_back import with_edits

__all__ = ["Baseline", "recompute_constants", "shared_ids", "with_edits"]
