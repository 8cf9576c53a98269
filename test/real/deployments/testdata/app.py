"""A web application. The test decides how long a request takes, by holding its body back."""
import os


def app(environ, respond):
    respond("200 OK", [])
    yield b"master %d worker %d\n" % (os.getppid(), os.getpid())
    yield environ["wsgi.input"].read()
