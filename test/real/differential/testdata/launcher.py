"""Starts its arguments as a shell starts a foreground job.

It is two processes. The inner one is the job's launcher, which a test may kill.
The outer one keeps the session open, and adopts and reaps everything, so that it
exits only when nothing is left. Reports go to descriptor 3.
"""
import ctypes
import os
import signal
import sys

PR_SET_CHILD_SUBREAPER = 36


def become_job():
    os.setpgid(0, 0)
    if os.isatty(0):
        signal.signal(signal.SIGTTOU, signal.SIG_IGN)
        os.tcsetpgrp(0, os.getpid())
    for ignored in (signal.SIGTTOU, signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(ignored, signal.SIG_DFL)
    os.write(3, b"launched %d %d\n" % (os.getpid(), os.getppid()))
    os.execvp(sys.argv[1], sys.argv[1:])


ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
if os.fork() == 0:
    if os.fork() == 0:
        become_job()
    os.waitid(os.P_ALL, 0, os.WEXITED | os.WNOWAIT)  # the outer process takes the status
    os._exit(0)
try:
    while True:
        pid, status = os.wait()
        os.write(3, b"status-of-%d %d\n" % (pid, status))
except ChildProcessError:
    pass
