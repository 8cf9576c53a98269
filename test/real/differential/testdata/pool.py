"""Two spawned workers, and shared memory that only the resource tracker removes after a crash."""
import multiprocessing
import os
import signal
from multiprocessing import shared_memory

import worker

if __name__ == "__main__":
    signal.signal(signal.SIGINT, lambda *_: worker.append("parent.signals", "SIGINT"))
    segment = shared_memory.SharedMemory(os.path.basename(os.getcwd()), create=True, size=4096)
    workers = [multiprocessing.get_context("spawn").Process(target=worker.work, args=(name,)) for name in "ab"]
    for process in workers:
        process.start()
    for process in workers:
        process.join()
    segment.unlink()
    print([process.exitcode for process in workers])
