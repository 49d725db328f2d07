"""Measure the time and peak memory of every command and of the Python API.

python benchmarks/speed.py [PART...]

The parts are build, commands, start, cores, laptop, tracing, scale and no-potrace; by default, all
but the last run. All inputs are generated from the bundled styles.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Mapping, Sequence
from contextlib import chdir
from functools import cache
from pathlib import Path
from typing import Any
from urllib.parse import quote, urlencode
from urllib.request import Request, urlopen

import psutil
from timing import CLI_PATH, run_command

from fontforge_pipeline.charsets import sets
from fontforge_pipeline.charsets.reference import get_stroke_counts

HANZI = "".join(filter(sets.is_hanzi, sets.NAMED_CHARSETS["gb2312"]()))
PROOF_TEXT = "明月松间照清泉石上流竹喧归浣女莲动下渔舟"
BENCHMARKS_DIRECTORY = Path(__file__).parent
WITHOUT_AVX512 = {
    "ATEN_CPU_CAPABILITY": "avx2",
    "ONEDNN_MAX_CPU_ISA": "AVX2",
    "MKL_ENABLE_INSTRUCTIONS": "AVX2",
    "OPENBLAS_CORETYPE": "Haswell",
    "NUMBA_CPU_NAME": "haswell",
    "NUMBA_CPU_FEATURES": "",
    "NPY_DISABLE_CPU_FEATURES": "X86_V4 AVX512_ICL AVX512_SPR",
}
BUILD = ["build", "--style", "wangxizhi"]
PROOF_BUILD = [*BUILD, "--text", PROOF_TEXT, "-o", "small.ttf"]
WARMUP_BUILD = [*BUILD, "--text", f"{PROOF_TEXT}A齉", "-o", "warmup.ttf"]  # Fills Numba's cache.
REVIEW_OUTLINE_COUNT = 72
REVIEW_IDLE_S = 2  # The time that a user looks at a glyph before asking for candidates.


def report_command(
    name: str,
    arguments: Sequence[object],
    environment: Mapping[str, str] | None = None,
    **options: Any,
) -> float:
    """Run a command, print its time and peak memory, and return the seconds."""
    seconds, memory_gb = run_command(arguments, environment, **options)
    print(f"{name:<44}{seconds:8.2f} s {memory_gb:6.2f} GB", flush=True)
    return seconds


def report_speedup(build_seconds: float, environment: Mapping[str, str] | None = None) -> None:
    """Compare a full build with the paper's larger generator in its baseline implementation."""
    script = "import involution as i; print(i.time_inference(i.build_baseline_generator()))"
    glyph_seconds = subprocess.check_output(
        [sys.executable, "-c", script],
        cwd=BENCHMARKS_DIRECTORY,
        env={**os.environ, **(environment or {})},
    )
    baseline_seconds = len(HANZI) * float(glyph_seconds)
    speedup = baseline_seconds / build_seconds
    print(f"baseline {baseline_seconds:.0f} s: the build is {speedup:.0f} times faster")


@cache
def build_full_font() -> float:
    """Build full.ttf, which several parts read, and return the seconds."""
    run_command(WARMUP_BUILD)
    return report_command("build, GB2312", [*BUILD, "-o", "full.ttf"])


def measure_build() -> None:
    report_speedup(build_full_font())
    print(f"the font has {Path('full.ttf').stat().st_size / 1e6:.2f} MB")
    report_command("build --text, 20 characters", PROOF_BUILD)


def measure_commands() -> None:
    build_full_font()
    report_command("--help", ["--help"])
    report_command("styles", ["styles"])
    report_command("a usage error", ["build"], expected_exit_code=2)
    script = (
        f"import fontforge_pipeline as f; f.build('wangxizhi', 'small.ttf', text={PROOF_TEXT!a})"
    )
    report_command("API: build, 20 characters", ["-c", script], program=sys.executable)
    specimen = ["specimen", "full.ttf"]
    report_command("specimen, a page", specimen)
    report_command("specimen, all hanzi as PDF", [*specimen, "-o", "a.pdf", "--text", HANZI])
    report_command("template", ["template", "-o", "template.pdf"])
    for count in (20, 300):
        text = HANZI[:count]
        page = f"{count}.png"
        run_command([*specimen, "-o", page, "--size", 100, "--text", " ".join(text)])
        Path(f"{count}.txt").write_text(text, "utf-8")
        report_command(f"import, a page of {count}", ["import", page, "-o", f"samples{count}"])
    image_path = next(Path("samples20").glob("*.png"))
    for name, path in (("one image", image_path), ("300 images", "samples300")):
        report_command(f"score, {name}", ["score", path])
        report_command(f"strokes, {name}", ["strokes", path, "-o", "masks"])
    train = ["train", "samples20", "-o", "a.style", "--steps", 1]
    report_command("train --steps 1, 20 samples", train)
    report_command("eval, 280 samples", ["eval", "a.style", "samples300"])
    complete = ["complete", "small.ttf", "-o", "more.ttf", "--charset", "300.txt"]
    report_command("complete --minutes 0.01, 300 more", [*complete, "--minutes", 0.01])
    measure_review()


def measure_review() -> None:
    def report_request(name: str, method: str, path: str, **body: object) -> Any:
        data = None if method == "GET" else json.dumps(body).encode()
        headers = {"Content-Type": "application/json"}
        request_time = time.perf_counter()
        with urlopen(Request(f"{url}api/{path}", data, headers, method=method)) as response:
            content = json.load(response)
        print(f"review: {name:<36}{time.perf_counter() - request_time:8.2f} s")
        return content

    start_time = time.perf_counter()
    command = [CLI_PATH, "review", "full.ttf", "--no-browser"]
    with psutil.Popen(command, stdout=subprocess.PIPE) as server:
        try:
            url = server.stdout.readline().decode().split()[-1]
            print(f"review: {'listening':<36}{time.perf_counter() - start_time:8.2f} s")
            rows = report_request("overview", "GET", "overview")["glyphs"][:REVIEW_OUTLINE_COUNT]
            query = urlencode([("key", row["key"]) for row in rows])
            report_request("outlines", "GET", f"outlines?{query}")
            path = f"glyphs/{quote('赢')}"
            revision = report_request("glyph", "GET", path)["revision"]
            report_request("strokes", "GET", f"{path}/strokes")
            time.sleep(REVIEW_IDLE_S)
            drafts = report_request("candidates", "POST", f"{path}/candidates")["candidates"]
            decision = {"expected_revision": revision, "draft_id": drafts[0]["draft_id"]}
            report_request("decision", "PUT", f"{path}/decision", **decision)
            report_request("font update", "POST", "font-updates")
            print(f"review: {server.memory_info().rss / 1e9:.2f} GB")
        finally:
            server.kill()


def measure_cold_start() -> None:
    empty_cache = {"NUMBA_CACHE_DIR": str(Path("numba").resolve())}
    report_command("build --text, empty Numba cache", PROOF_BUILD, empty_cache)
    report_command("build --text, second run", PROOF_BUILD, empty_cache)


def measure_core_scaling() -> None:
    parallel_seconds = build_full_font()
    process = psutil.Process()
    cores = process.cpu_affinity()
    process.cpu_affinity(cores[:1])
    serial_seconds = report_command("build, GB2312, one core", [*BUILD, "-o", "one.ttf"])
    process.cpu_affinity(cores)
    print(f"{len(cores)} cores are {serial_seconds / parallel_seconds:.2f} times faster than one")


def measure_without_avx512() -> None:
    run_command(WARMUP_BUILD, WITHOUT_AVX512)
    report_command("without AVX-512: build --text", PROOF_BUILD, WITHOUT_AVX512)
    build = [*BUILD, "-o", "a.ttf"]
    seconds = report_command("without AVX-512: build, GB2312", build, WITHOUT_AVX512)
    report_speedup(seconds, WITHOUT_AVX512)


def measure_tracing() -> None:
    if shutil.which("potrace") and shutil.which("fontforge"):
        subprocess.check_call([sys.executable, BENCHMARKS_DIRECTORY / "tracing.py"])
    else:
        print("tracing: needs the potrace and fontforge programs")


def measure_large_inputs() -> None:
    report_command("build, GBK", [*BUILD, "--charset", "gbk", "-o", "gbk.ttf"])
    subset = ["-m", "fontTools.subset", "gbk.ttf", "--text-file=list.txt", "--layout-features="]
    for count in (900, 9000):
        chars = list(get_stroke_counts())[-9000 :: 9000 // count]
        Path("list.txt").write_text("".join(chars), "utf-8")
        run_command([*subset, "--output-file=part.ttf"], program=sys.executable)
        train = ["train", "part.ttf", "-o", "b.style", "--minutes", 0.01]
        report_command(f"train --minutes 0.01, {count} samples", train)


def measure_without_potrace() -> None:
    site_directory = Path("site").resolve()
    site_directory.mkdir()
    script = "import ctypes.util\nctypes.util.find_library = lambda name: None\n"
    (site_directory / "sitecustomize.py").write_text(script)
    environment = {"PYTHONPATH": str(site_directory)}
    report_command("without libpotrace: build, GB2312", [*BUILD, "-o", "a.ttf"], environment)


PARTS = {
    "build": measure_build,
    "commands": measure_commands,
    "start": measure_cold_start,
    "cores": measure_core_scaling,
    "laptop": measure_without_avx512,
    "tracing": measure_tracing,
    "scale": measure_large_inputs,
    "no-potrace": measure_without_potrace,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(PARTS)[:-1])
    names = parser.parse_args().parts
    if unknown_names := set(names) - PARTS.keys():
        parser.error(f"unknown parts: {', '.join(sorted(unknown_names))}")
    with tempfile.TemporaryDirectory() as directory, chdir(directory):
        for name in names:
            PARTS[name]()


if __name__ == "__main__":
    main()
