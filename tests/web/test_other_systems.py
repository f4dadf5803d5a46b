"""What Windows and macOS need, as far as Linux can show it."""

import os
import resource
import subprocess
import sys
import threading

from django.core.files.storage import default_storage

from linkweb.processes import children
from linkweb.processes.pool import Pool
from linkweb.storage import files
from tests.support.servers import wait_for


def test_a_worker_is_heard_without_the_calls_that_windows_lacks(monkeypatch, tmp_path):
    (tmp_path / "sitecustomize.py").write_text(
        "import os, signal\n"
        "del os.set_blocking, os.nice, signal.setitimer, signal.pthread_sigmask, signal.SIGALRM"
    )
    monkeypatch.setenv("PYTHONPATH", os.pathsep.join([str(tmp_path), *sys.path]))
    monkeypatch.setenv("LINKCLERK_HOME", str(tmp_path / "home"))
    monkeypatch.delattr(os, "set_blocking")
    pool = Pool(["fit"], None)
    pool._start("spare 0")
    [worker] = pool.running.values()
    try:
        for _ in range(2):
            wait_for(lambda: worker.has_beaten, 60)
            pool.listen()
            assert worker.missed == 0
        worker.process.stdin.close()
        assert worker.process.wait(30) == 0
    finally:
        worker.process.kill()


def test_a_child_waits_for_its_parent_on_another_descriptor_than_standard_input():
    code = (
        "import queue, sys; from linkweb.processes.children import follow_parent\n"
        "heard = queue.SimpleQueue(); follow_parent(heard.put)\n"
        "print(repr(sys.stdin.read()), heard.get(), flush=True); heard.get()"
    )
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", code], bufsize=0, **pipes) as child:
        (timer := threading.Timer(30, child.kill)).start()
        child.stdin.write(b"job\n")
        said = child.stdout.readline()
        timer.cancel()
    assert said == b"'' b'job\\n'\n" and child.returncode == 0


def test_on_windows_a_child_is_the_interpreter_itself(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(sys, "platform", "win32")
        patch.setattr(sys, "_base_executable", "base.exe")
        patch.setattr(subprocess, "Popen", lambda command, **options: (command, options))
        command, options = children.start("module")
    assert command[0] == "base.exe" and options["env"]["__PYVENV_LAUNCHER__"] == sys.executable
    assert options["creationflags"] and "process_group" not in options


def test_a_file_in_use_is_deleted_later(db, monkeypatch):
    held, free = (files.store("spare", "", lambda file: file.write(b"x")) for _ in range(2))
    delete, refusal = default_storage.delete, PermissionError()
    refusal.winerror = 32

    def as_windows(name):
        if name == held:
            raise refusal
        delete(name)

    files.discard("spare")
    with monkeypatch.context() as patch:
        patch.setattr(default_storage, "delete", as_windows)
        assert not files.finish_discarding()
    assert default_storage.exists(held) and not default_storage.exists(free)
    assert files.finish_discarding() and not default_storage.exists(held)


def test_the_command_may_open_more_files_than_a_mac_allows_at_first():
    most = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    code = (
        f"import os, resource; resource.setrlimit(resource.RLIMIT_NOFILE, (256, {most}))\n"
        "from linkweb.cli import main\n"
        "try: main()\n"
        "finally: print(len([os.dup(1) for _ in range(600)]))"
    )
    done = subprocess.run([sys.executable, "-c", code, "--help"], capture_output=True, text=True)
    assert done.stdout.split()[-1] == "600"
