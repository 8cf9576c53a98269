"""Works until it gets a signal or the file "finish" appears, and then saves.

NAME.signals lists every signal that it gets, also while it saves.
"""
import os
import signal
import sys
import time


def append(path, line):
    with open(path, "a") as file:
        file.write(line + "\n")


def work(name):
    received = []
    for stopping in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
        signal.signal(stopping, lambda number, _: received.append(signal.Signals(number).name))
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    signal.alarm(120)
    append(name + ".out", "begun")
    append(name + ".ready", "yes")
    while not received and not os.path.exists("finish"):
        time.sleep(0.02)
    time.sleep(0.2)
    append(name + ".signals", " ".join(received))
    append(name + ".saved", "yes")
    os.write(1, f"{name} says goodbye\n".encode())
    os._exit(0)


if __name__ == "__main__":
    work(sys.argv[1])
