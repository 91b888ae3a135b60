"""Running work in a separate Python process: renderers, the viewer's window and sweep trials."""

from mjkin.processes.child import ChildProcess, last_lines
from mjkin.processes.cores import core_count
from mjkin.processes.reply import Reply

__all__ = ["ChildProcess", "Reply", "core_count", "last_lines"]
