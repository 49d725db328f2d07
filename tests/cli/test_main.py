import subprocess
import sys

import fontforge_pipeline as api


def test_command_line_imports_no_slow_library():
    script = "import sys, fontforge_pipeline.cli.main; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert "click" in modules
    assert not {"numpy", "numba", "torch"} & set(modules)


def test_every_public_name_resolves():
    assert [getattr(api, name).__name__ for name in api.__all__] == api.__all__
