"""The public settings. The command line takes its defaults from them."""

from collections.abc import Collection
from dataclasses import dataclass

from fontforge_pipeline.core.errors import CalliFontError

MAX_ATTEMPTS = 10
TRAINING_METHODS = ("guided", "direct")
GENERATOR_PRESETS = ("default", "paper")
SIZES_PX = (64, 128, 256)
WEIGHT_CLASSES = {"light": 300, "regular": 400, "medium": 500, "semibold": 600, "bold": 700}

_MAX_SEED = 2**32 - 1
_MAX_ALTERNATES = 1000
_MIN_MINUTES = 0.01
_MAX_MINUTES = 10_000
_MAX_STEPS = 10**8
# The difference in weight class that changes the stroke width by 100%.
_HEAVIER_WEIGHT_RANGE = 1000
_LIGHTER_WEIGHT_RANGE = 500


@dataclass(frozen=True)
class Settings:
    """The settings of glyph generation. The QA report stores them under their field names."""

    seed: int = 0
    flair: float = 0.8  # The style strength, from 0 to 1.
    min_score: float = 0.55
    attempts: int = MAX_ATTEMPTS  # With 1, no glyph is retried.
    source_font: str | None = None
    device: str = "auto"
    weight: int = WEIGHT_CLASSES["regular"]
    alternates: int = 200  # The number of most frequent hanzi that get two alternate glyphs.
    plain_rare: bool = False  # Use a lower style strength for hanzi beyond GB2312's first level.

    def __post_init__(self) -> None:
        _require_in_range("seed", self.seed, 0, _MAX_SEED)
        _require_in_range("flair", self.flair, 0, 1)
        _require_in_range("minimum score", self.min_score, 0, 1)
        _require_in_range("number of attempts", self.attempts, 1, MAX_ATTEMPTS)
        _require_in_range(
            "number of characters with alternates", self.alternates, 0, _MAX_ALTERNATES
        )
        _require_one_of("weight", self.weight, WEIGHT_CLASSES.values())

    @property
    def stroke_width_scale(self) -> float:
        """The ratio of the stroke width to that of the samples."""
        difference = self.weight - WEIGHT_CLASSES["regular"]
        return 1 + difference / (_HEAVIER_WEIGHT_RANGE if difference > 0 else _LIGHTER_WEIGHT_RANGE)


@dataclass(frozen=True)
class TrainingSettings:
    """The settings of `train`. A checkpoint's fingerprint includes their repr."""

    minutes: float = 3.0
    seed: int = 0
    device: str = "auto"
    name: str = ""  # The fonts' family name; the style file's name if empty.
    chinese_name: str = ""
    credit: str = ""
    originals: bool = True  # Store the samples' bitmaps in the style.
    start: str = "base"  # The weights to start from: "base", "nothing", or a style.
    method: str = "guided"
    preset: str = "default"
    steps: int | None = None  # The number of generator updates, instead of `minutes`.
    involution: bool = True
    res_sa: bool = True
    source_font: str | None = None  # For the direct method only.
    size_px: int = 256  # For the direct method only.

    def __post_init__(self) -> None:
        _require_in_range("number of minutes", self.minutes, _MIN_MINUTES, _MAX_MINUTES)
        _require_in_range("seed", self.seed, 0, _MAX_SEED)
        _require_in_range("number of steps", 1 if self.steps is None else self.steps, 1, _MAX_STEPS)
        _require_one_of("method", self.method, TRAINING_METHODS)
        _require_one_of("preset", self.preset, GENERATOR_PRESETS)
        _require_one_of("size", self.size_px, SIZES_PX)
        if self.method == "guided" and (
            self.source_font or self.size_px != TrainingSettings.size_px
        ):
            raise CalliFontError(
                "--source-font and --size require --method direct. "
                "A guided style takes its source font when it builds."
            )


def _require_in_range(name: str, value: float, low: float, high: float) -> None:
    if not low <= value <= high:
        raise CalliFontError(f"The {name} must be from {low} to {high}, not {value}.")


def _require_one_of(name: str, value: object, allowed: Collection[object]) -> None:
    if value not in allowed:
        choices = ", ".join(map(str, allowed))
        raise CalliFontError(f"The {name} must be one of {choices}, not {value}.")
