"""What the command would inherit from this process, but cannot through diewith.

diewith is written in Go, whose runtime resets most ignored signals, and cannot start
under a tight limit on memory. So these go by the channel, and only the command gets them.
"""

from __future__ import annotations

import functools
import os
import signal
import sys
from collections.abc import Callable, Iterable


def preparation(preexec_fn: Callable[[], object] | None, restore_signals: bool) -> list[str]:
    """Return the requests for the command's signals and limits. With a preexec_fn, call it in the child."""
    restored = [signal.SIGPIPE, signal.SIGXFSZ] if restore_signals else []
    limits = []
    if preexec_fn is not None:
        # subprocess has restored these behind the signal module's back, and preexec_fn may ignore them again.
        while restored:
            signal.signal(restored.pop(), signal.SIG_DFL)
        limits = _run_without_limits(preexec_fn)
    ignored = [sig for sig in range(1, signal.NSIG) if signal.getsignal(sig) == signal.SIG_IGN]
    return [f"ignore {sig}" for sig in ignored if sig not in restored] + limits


def _run_without_limits(preexec_fn: Callable[[], object]) -> list[str]:
    """Run preexec_fn, and return requests for the limits that it meant to set.

    A hard limit cannot be raised again, so the calls have to be intercepted. That
    spoils the modules concerned: call this only between a fork and an exec.
    """
    resource = sys.modules["resource"]
    real_get, real_set, real_prlimit = resource.getrlimit, resource.setrlimit, getattr(resource, "prlimit", None)
    wanted: dict[int, tuple[int, int]] = {}

    def size(limit: int) -> int:
        return limit % 2**64  # RLIM_INFINITY may be -1

    def getrlimit(kind: int) -> tuple[int, int]:
        return wanted.get(kind) or real_get(kind)

    def setrlimit(kind: int, limits: Iterable[int]) -> None:
        (soft, hard), (own_soft, own_hard) = limits, real_get(kind)
        if size(soft) > size(hard):
            raise ValueError("the soft limit exceeds the hard limit")
        real_set(kind, (own_soft, max(hard, own_hard, key=size)))  # a raise needs the rights that we have now
        wanted[kind] = soft, hard

    def prlimit(pid: int, kind: int, limits: Iterable[int] | None = None) -> object:
        if real_prlimit and pid not in (0, os.getpid()):
            return real_prlimit(pid, kind, limits)
        before = getrlimit(kind)
        if limits is not None:
            setrlimit(kind, limits)
        return before

    stand_ins: dict[int, Callable[..., object]] = {id(real_get): getrlimit, id(real_set): setrlimit}
    if real_prlimit:
        stand_ins[id(real_prlimit)] = prlimit
    call = functools.partial(preexec_fn)  # which unwraps another partial
    # The second is for "from resource import setrlimit".
    for namespace in vars(resource), getattr(call.func, "__globals__", {}):
        namespace.update({name: stand_ins[id(value)] for name, value in namespace.items() if id(value) in stand_ins})
    stand_ins.get(id(call.func), call.func)(*call.args, **call.keywords)
    return [f"limit {kind:d} {size(soft)} {size(hard)}" for kind, (soft, hard) in wanted.items()]
