"""Starts ranks as torchrun does, but from one import of PyTorch, which takes seconds.

forker.py serve SOCKET                        imports PyTorch, and prints a line when it is ready
forker.py launch SOCKET RANKS SCRIPT [WORD]...  has it run the script, with this process's environment and output
"""

import atexit
import json
import os
import runpy
import signal
import socket
import sys
import threading


def launch(path, ranks, *words):
    with socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET) as connection:
        connection.connect(path)
        socket.send_fds(connection, [json.dumps([int(ranks), words, dict(os.environ), os.getcwd()]).encode()], [1, 2])
        sys.exit(connection.recv(1)[0])


def run_rank(words):
    sys.argv, sys.path[0] = words, os.path.dirname(words[0])
    if "REHEARSE_JOURNALS" in os.environ:  # the adapter looks only as PyTorch is imported
        sys.modules["rehearse_torch.journal"].install(os.environ["REHEARSE_JOURNALS"])
    status = 0
    try:
        runpy.run_path(words[0], run_name="__main__")
    except SystemExit as ending:
        status = ending.code or 0
    except Exception:
        sys.excepthook(*sys.exc_info())
        status = 1
    atexit._run_exitfuncs()
    sys.stdout.flush()
    os._exit(status)


def run_job(connection):
    request, outputs, *_ = socket.recv_fds(connection, 1 << 17, 2)
    ranks, words, environment, folder = json.loads(request)
    for target, output in enumerate(outputs, 1):
        os.dup2(output, target)
    os.chdir(folder)
    os.setpgrp()
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    os.environ.clear()
    os.environ.update(environment, MASTER_ADDR="127.0.0.1", MASTER_PORT=str(port))
    os.environ.update(WORLD_SIZE=str(ranks), LOCAL_WORLD_SIZE=str(ranks))
    for rank in range(ranks):
        if not os.fork():
            os.environ.update(RANK=str(rank), LOCAL_RANK=str(rank))
            run_rank(words)

    def end_with_launcher():
        connection.recv(1)
        os.killpg(0, signal.SIGKILL)

    watcher = threading.Thread(target=end_with_launcher)
    watcher.start()
    connection.send(bytes([any(os.wait()[1] for _ in range(ranks))]))
    watcher.join()


def serve(path):
    import torch._dynamo
    import torch.distributed.checkpoint.state_dict
    import torch.distributed.fsdp
    import torch.distributed.pipelining
    import torch.distributed.tensor.parallel

    torch.set_num_threads(1)
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    listener = socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET)
    listener.bind(path)
    listener.listen()
    print(flush=True)
    while True:
        with listener.accept()[0] as connection:
            if not os.fork():
                try:
                    run_job(connection)
                finally:
                    os._exit(1)


{"serve": serve, "launch": launch}[sys.argv[1]](*sys.argv[2:])
