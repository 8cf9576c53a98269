"""An application for gunicorn, and its configuration."""
import os
import signal

bind = "unix:socket"
pidfile = "pid"


def app(environ, respond):
    respond("204 No Content", [])
    return []


def post_worker_init(worker):
    def on_sigterm(number, frame):
        # The master repeats the signal each second, so only the first one counts.
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        # The log raises an error if the signal has interrupted its own write.
        os.write(2, b"The worker got SIGTERM\n")
        worker.handle_exit(number, frame)

    signal.signal(signal.SIGTERM, on_sigterm)
    worker.log.info("The worker is ready")


def on_exit(master):
    master.log.info("The master has cleaned up")
