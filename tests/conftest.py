import pytest
from click.testing import CliRunner
from hypothesis import settings

import fontforge_pipeline as api
from fontforge_pipeline.charsets import sets
from fontforge_pipeline.cli.main import main
from fontforge_pipeline.training import style_loading

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def temporary_working_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("SOURCE_DATE_EPOCH", "1800000000")


@pytest.fixture(autouse=True)
def cache_directory(tmp_path_factory, monkeypatch):
    directory = tmp_path_factory.mktemp("user") / "cache"
    monkeypatch.setattr(style_loading, "user_cache_path", lambda *_, **__: directory)
    return directory


@pytest.fixture
def cli():
    """A function that runs the command line and checks its exit code. A traceback propagates."""

    def run_cli(*arguments, code=0):
        result = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
        assert result.exit_code == code, result.output
        return result

    return run_cli


@pytest.fixture(scope="session")
def wangxizhi_style():
    return style_loading.load_style("wangxizhi")


@pytest.fixture(scope="session")
def font_directory(tmp_path_factory):
    """A directory with one font, which has every symbol, in every output format."""
    font_directory = tmp_path_factory.mktemp("fonts")
    suffixes = ("ttf", "otf", "woff2", "ufo", "svg", "zip", "css")
    text = sets.get_symbol_chars() + "一口永赢疆鬻齉之的"
    api.build("wangxizhi", [font_directory / f"a.{suffix}" for suffix in suffixes], text=text)
    return font_directory
