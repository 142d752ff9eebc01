#!/usr/bin/env python3
"""Has a real client answer one prompt, offline, against a scripted model.

    drive.py HOST HOME PROJECT --clients FOLDER [--scripts FILE] -- PROMPT [CLIENT_ARGUMENT ...]
    drive.py HOST HOME PROJECT

Without a prompt it only prepares a scratch HOME and PROJECT, as is needed once. The model and the client
run in a new network namespace that has only loopback. Of the environment they keep only AFTERWORD_*.
It prints {"code", "output", "requests"}: the client's exit status and output, and what the model got.
Needs Linux, Python 3.10+, git, unshare (util-linux) and ip (iproute2). script.py describes the scripts.
"""

import argparse
import importlib
import json
import os
import pwd
import signal
import socket
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import cast

sys.dont_write_bytecode = True
from interface import Host
from script import Call, Json, Script, Text
from server import serve

SYSTEM_PATH = "/usr/bin:/bin:/usr/sbin:/sbin"
TIMEOUT_SECONDS = 300


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("host")
    parser.add_argument("home", type=Path)
    parser.add_argument("project", type=Path)
    parser.add_argument("--clients", type=Path, help="the node_modules/.bin that has the clients")
    parser.add_argument("--path", type=Path, action="append", default=[], help="another folder for PATH")
    parser.add_argument("--scripts", type=Path, help="a JSON list of scripts")
    parser.add_argument("--isolated", action="store_true", help=argparse.SUPPRESS)
    words = sys.argv[1:]
    end = words.index("--") if "--" in words else len(words)
    return parser.parse_args(words[:end], argparse.Namespace(client_words=words[end + 1:]))


def own_variables() -> dict[str, str]:
    return {name: value for name, value in os.environ.items() if name.startswith("AFTERWORD_")}


def restart_in_isolation() -> None:
    as_user = [] if os.geteuid() == 0 else ["--map-root-user"]
    command = ["unshare", "--net", *as_user, sys.executable, __file__, "--isolated", *sys.argv[1:]]
    os.execvpe("unshare", command, {"PATH": SYSTEM_PATH, **own_variables()})


def raise_loopback() -> None:
    interfaces = [name for _, name in socket.if_nameindex()]
    if interfaces != ["lo"]:
        sys.exit(f"refusing to run: expected only loopback, found {interfaces}")
    subprocess.run(["ip", "link", "set", "lo", "up"], check=True)


def prepare(host: Host, home: Path, project: Path) -> None:
    home.mkdir(parents=True, exist_ok=True)
    project.mkdir(parents=True, exist_ok=True)
    for arguments in (
        ["config", "--global", "user.name", "Dev"],
        ["config", "--global", "user.email", "dev@example.com"],
        ["init", "-q", "-b", "main"],
        ["add", "-A"],
        ["commit", "-q", "--allow-empty", "-m", "Initial commit"],
    ):
        subprocess.run(["git", *arguments], cwd=project, env={"PATH": SYSTEM_PATH, "HOME": str(home)}, check=True)
    host.configure(home, project)


def read_scripts(host: Host, path: Path) -> list[Script]:
    def read_block(block: Json) -> Text | Call:
        if "text" in block:
            return Text(block["text"])
        if "shell" in block:
            return host.shell_call(block["shell"])
        if "mcp" in block:
            return host.mcp_call(block["mcp"], block["input"])
        return Call(block["tool"], block["input"])

    return [
        Script(script["when"], [[read_block(block) for block in reply] for reply in script["replies"]])
        for script in json.loads(path.read_text(encoding="utf-8"))
    ]


def run_client(command: list[str], project: Path, environment: dict[str, str]) -> Json:
    # A file, since a pipe would stay open for as long as any process that the client left behind.
    with tempfile.TemporaryFile() as output:
        process = subprocess.Popen(
            command, cwd=project, env=environment, start_new_session=True,
            stdin=subprocess.DEVNULL, stdout=output, stderr=output,
        )
        try:
            process.wait(TIMEOUT_SECONDS)
        except subprocess.TimeoutExpired:
            os.killpg(process.pid, signal.SIGKILL)
        code = process.wait()
        output.seek(0)
        return {"code": code, "output": output.read().decode(errors="replace")}


def main() -> None:
    options = parse_arguments()
    host = cast(Host, importlib.import_module(options.host))
    home, project = options.home.resolve(), options.project.resolve()
    if home == Path(pwd.getpwuid(os.getuid()).pw_dir).resolve():
        sys.exit("refusing to run: HOME must be a scratch folder")
    if not options.client_words:
        prepare(host, home, project)
        return
    if options.clients is None:
        sys.exit("--clients is needed to answer a prompt")
    if not options.isolated:
        restart_in_isolation()
    raise_loopback()

    requests = serve(host.WIRE, read_scripts(host, options.scripts) if options.scripts else [])
    prompt, *arguments = options.client_words
    program, *arguments = host.command(prompt, arguments)
    temporary = home / "tmp"
    temporary.mkdir(exist_ok=True)
    folders = [str(folder.absolute()) for folder in (options.clients, *options.path)]
    environment = {
        **own_variables(),
        **host.environment(home),
        "PATH": ":".join([*folders, SYSTEM_PATH]),
        "HOME": str(home),
        "PWD": str(project),
        "TMPDIR": str(temporary),
        "SHELL": "/bin/bash",
        "LANG": "C.UTF-8",
    }
    # By its path, so that no client that is installed on the machine can stand in for a missing one.
    outcome = run_client([str(options.clients.absolute() / program), *arguments], project, environment)
    json.dump({**outcome, "requests": requests}, sys.stdout)


if __name__ == "__main__":
    main()
