"""A failed command leaves existing files valid, and can be repeated."""

import json
import math
import os
import random
import signal
import sys
import time
from contextlib import suppress
from pathlib import Path

import numpy as np
import psutil
import pytest
from fontTools.ttLib import TTFont
from loky import cpu_count
from PIL import Image

from fontforge_pipeline.core import files
from fontforge_pipeline.inputs import fonts, images, samples, text
from fontforge_pipeline.models import style_registry
from support.drawing import render_kai, to_grayscale_image, write_kai_font
from support.photographing import render_text_page
from support.processes import start_cli_process, wait_for_exit, wait_until

pytestmark = pytest.mark.skipif(os.name != "posix", reason="sends POSIX signals")

CHARS = "永和九年在春之初山林"
BUILD = ("build", "--style", "wangxizhi", "-o", "输出 夹/字.ttf")
COMMANDS = {
    "build": (*BUILD, "--text", CHARS, "--alternates", 0),
    "train": ("train", "手 写.ttf", "-o", "输出 夹/字.safetensors", "--minutes", 0.01),
    "complete": (
        "complete",
        "手 写.ttf",
        "-o",
        "输出 夹/字.ttf",
        "--charset",
        "页.txt",
        "--minutes",
        0.01,
    ),
    "import": ("import", "页.png", "-o", "输出 夹"),
}
# Kills the process at the given call of fsync or replace, as a power failure would.
KILL_SCRIPT = """
import itertools, os
calls = itertools.count(1)
def kill_before(call):
    return lambda *a, **k: os.kill(os.getpid(), 9) if next(calls) == {} else call(*a, **k)
os.fsync, os.replace = kill_before(os.fsync), kill_before(os.replace)
"""
READERS = {
    ".ttf": lambda path: TTFont(path).ensureDecompiled(),
    ".json": lambda path: json.loads(path.read_bytes()),
    ".png": lambda path: Image.open(path).load(),
    ".safetensors": lambda path: style_registry.read_style_header(path.read_bytes(), path.name),
}


@pytest.fixture(autouse=True)
def input_files():
    write_kai_font("手 写.ttf", CHARS)
    to_grayscale_image(
        render_text_page(["明月松", "清泉石"], render_kai, np.random.default_rng(0))
    ).save("页.png")
    Path("页.txt").write_text("明月松清泉石", "utf-8")


def read_outputs():
    """Return the content of each visible output file, after checking that it can be parsed."""
    contents = {
        path: path.read_bytes() for path in Path("输出 夹").rglob("[!.]*") if path.is_file()
    }
    for path in contents:
        READERS.get(path.suffix, Path.read_bytes)(path)
    return contents


def list_workers(process):
    with suppress(psutil.Error):  # A short-lived child may exit before `cmdline` is called.
        return [
            child for child in process.children(True) if "popen_loky" in " ".join(child.cmdline())
        ]


@pytest.mark.parametrize("name", COMMANDS)
def test_command_killed_during_a_write_leaves_valid_files_and_can_be_repeated(cli, name):
    cli(*COMMANDS[name])
    before = read_outputs()
    with start_cli_process(
        *COMMANDS[name], prelude=KILL_SCRIPT.format(random.Random(name).randint(1, 4))
    ) as process:
        assert process.wait() == -9
    assert set(before) <= set(read_outputs())
    cli(*COMMANDS[name])
    assert set(read_outputs()) == set(before)


def test_killed_training_resumes(cli):
    with start_cli_process(*COMMANDS["train"], "--minutes", 5):
        wait_until(Path("输出 夹/字.safetensors.checkpoint").exists)
        time.sleep(random.Random(0).random())
    assert "Resumed" in cli(*COMMANDS["train"]).stdout


@pytest.mark.parametrize("name", COMMANDS)
def test_full_disk_changes_no_file(cli, monkeypatch, name):
    def raise_disk_full(_):
        raise OSError(28, "No space left on device")

    cli(*COMMANDS[name])
    before = read_outputs()
    monkeypatch.setattr(files.os, "fsync", raise_disk_full)
    assert "No space" in cli(*COMMANDS[name], code=1).stderr
    assert read_outputs() == before
    assert not list(Path("输出 夹").rglob(".*"))


@pytest.mark.skipif(cpu_count() < 2, reason="needs a second core")
@pytest.mark.parametrize(
    ("fault", "code", "message"),
    [
        (
            lambda process: wait_until(lambda: list_workers(process))[0].kill(),
            1,
            b"worker process was killed",
        ),
        (lambda process: os.killpg(process.pid, signal.SIGINT), 1, b"Aborted"),
        (lambda process: process.kill(), -9, b""),
    ],
    ids=["worker killed", "Ctrl-C", "parent killed"],
)
def test_failed_parallel_build_leaves_no_worker_running(cli, fault, code, message):
    cli(*COMMANDS["build"])
    before = read_outputs()
    with start_cli_process(*BUILD) as process:
        wait_until(lambda: list_workers(process))
        time.sleep(2 * random.Random(message).random())
        children = process.children(True)
        fault(process)
        assert process.wait(60) == code
        wait_for_exit(children)
        errors = process.stderr.read()
    assert message in errors
    assert b"Traceback" not in errors
    assert read_outputs() == before


@pytest.mark.skipif(cpu_count() < 2, reason="needs a second core")
def test_worker_ignores_an_interrupt_during_its_startup():
    script = """
from fontforge_pipeline.core.parallel import map_parallel
raise SystemExit(sum(map_parallel(abs, range(4), 1)))
"""
    with start_cli_process(prelude=script) as process:
        (worker,) = wait_until(lambda: list_workers(process))
        with suppress(psutil.NoSuchProcess):
            while process.poll() is None:
                worker.send_signal(signal.SIGINT)
                time.sleep(0.01)
        assert process.wait() == 6
        assert process.stderr.read() == b""


def test_concurrent_builds_leave_a_font_with_its_own_report():
    with (
        start_cli_process(*BUILD, "--text", "钢") as first,
        start_cli_process(*BUILD, "--text", "琴") as second,
    ):
        assert (first.wait(), second.wait()) == (0, 0)
    (glyph,) = json.loads(Path("输出 夹/字.qa.json").read_bytes())["glyphs"]
    assert max(TTFont("输出 夹/字.ttf").getBestCmap()) == ord(glyph["char"])


@pytest.mark.parametrize("name", ["train", "import"])
def test_concurrent_commands_both_succeed(name):
    with start_cli_process(*COMMANDS[name]) as first, start_cli_process(*COMMANDS[name]) as second:
        assert (first.wait(), second.wait()) == (0, 0)
        assert b"leaked" not in first.stderr.read()
    top_level_files = [path for path in read_outputs() if path.parent == Path("输出 夹")]
    assert len(top_level_files) == {"train": 4, "import": 6}[name]


def test_stale_temporary_file_is_removed(cli):
    Path("输出 夹").mkdir()
    (temporary_path := Path("输出 夹/.calli-font-0123456789ab.tmp")).touch()
    os.utime(temporary_path, (0, 0))
    cli(*COMMANDS["build"])
    assert not temporary_path.exists()


def test_gbk_console_escapes_unencodable_characters():
    environment = os.environ | {"PYTHONIOENCODING": "gbk"}
    with start_cli_process(*BUILD, "--text", "钢😀", env=environment) as process:
        stdout, stderr = (data.decode("gbk") for data in process.communicate())
    assert process.returncode == 0
    assert "输出 夹" in stdout
    assert "U+1F600" in stderr


def write_sparse_file(name, size):
    with Path(name).open("wb") as file:
        file.truncate(size + 1)


def write_oversized_image():
    side_px = math.isqrt(images.MAX_IMAGE_PIXELS) + 1
    Image.new("1", (side_px, side_px)).save("a.png")


@pytest.mark.skipif(sys.platform != "linux", reason="caps memory as Linux does")
@pytest.mark.parametrize(
    ("prepare", "arguments"),
    [
        (lambda: write_sparse_file("a", style_registry.MAX_STYLE_BYTES), ("build", "--style", "a")),
        (lambda: write_sparse_file("a", text.MAX_TEXT_BYTES), (*BUILD, "--charset", "a")),
        (lambda: write_sparse_file("a.ttf", fonts.MAX_FONT_BYTES), ("specimen", "a.ttf")),
        (write_oversized_image, ("score", "a.png", "--char", "永")),
        (write_oversized_image, ("import", "a.png", "-o", "out")),
        (lambda: [Path(f"{n}.png").touch() for n in range(samples.MAX_FILE_COUNT)], ("score", ".")),
    ],
    ids=["style", "list", "font", "sample", "page", "directory"],
)
def test_oversized_input_is_rejected_within_memory_and_cpu_limits(prepare, arguments):
    prepare()
    limits = "from resource import *; setrlimit(RLIMIT_DATA, [2**30] * 2)\n"
    limits += "setrlimit(RLIMIT_CPU, [60] * 2)"
    threads = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"), "1")
    with start_cli_process(*arguments, prelude=limits, env=os.environ | threads) as process:
        errors = process.communicate()[1].decode()
    assert process.returncode == 1
    assert "limit" in errors or " over " in errors
    assert "Traceback" not in errors
