"""Run stages 2 to 5, from glyph keys to compiled outlines, on every core."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import pathops

from fontforge_pipeline.charsets.reference import get_stroke_counts
from fontforge_pipeline.charsets.sets import get_frequency_rank
from fontforge_pipeline.charsets.symbols import get_symbol_outline, has_symbol, is_geometric_symbol
from fontforge_pipeline.compilation.compiled_glyph import CompiledGlyph
from fontforge_pipeline.core.font_metrics import UNITS_PER_EM
from fontforge_pipeline.core.glyph_keys import ALTERNATE_SUFFIXES, NOTDEF, VERTICAL_SUFFIX
from fontforge_pipeline.core.parallel import MAX_PROCESS_COUNT, map_parallel
from fontforge_pipeline.core.progress import ProgressCallback, StageTimer, track_progress
from fontforge_pipeline.core.settings import Settings
from fontforge_pipeline.generation.factory import create_generator, find_default_source_font
from fontforge_pipeline.generation.glyph import GeneratedGlyph
from fontforge_pipeline.generation.protocol import GLYPH_BATCH_SIZE, GlyphGenerator, SymbolBitmap
from fontforge_pipeline.models.device import get_free_memory_bytes, select_device
from fontforge_pipeline.rendering.source_renderer import SourceRenderer
from fontforge_pipeline.training.style_loading import open_style
from fontforge_pipeline.vectorization.compiled_outline import (
    CompiledOutline,
    CurveType,
    compile_outline,
    compile_traced_outline,
)
from fontforge_pipeline.vectorization.outline import Placement
from fontforge_pipeline.vectorization.symbol_outlines import (
    SymbolOutline,
    make_vertical_form,
    trace_symbol,
)
from fontforge_pipeline.vectorization.tracing import trace_bitmap

_MIN_BATCHES_PER_PROCESS = 3
_GPU_BYTES_PER_PROCESS = 1_500_000_000  # Each process holds its own CUDA context.


@dataclass(frozen=True)
class GlyphPipeline:
    """The inputs that determine a glyph. Each worker process receives a copy."""

    style_data: bytes = field(repr=False)
    style_name: str
    settings: Settings
    curve_types: Collection[CurveType] = ()
    fallback_fonts: tuple[str, ...] = ()  # Source fonts for hanzi without reference strokes.
    placement: Placement = field(default_factory=Placement)

    def make_glyphs(
        self, chars: Sequence[str], progress: ProgressCallback
    ) -> dict[str, CompiledGlyph]:
        """Return, by key, the glyph of each drawable character and its alternate forms."""
        batches = self._split_into_batches(chars)
        results = map_parallel(
            self._process_batch, batches, _MIN_BATCHES_PER_PROCESS, self._get_max_process_count()
        )
        glyphs: dict[str, CompiledGlyph] = {}
        timer = StageTimer()
        for batch, batch_timer in track_progress(
            progress, "Writing characters", results, len(batches)
        ):
            glyphs |= {glyph.key: glyph for glyph in batch}
            timer.add_totals(batch_timer)
        timer.log_totals()
        return {key: glyph for key, glyph in glyphs.items() if key == NOTDEF or key[0] in glyphs}

    def _process_hanzi(self, keys: list[str], timer: StageTimer) -> list[CompiledGlyph]:
        with timer.measure_stage("Stage 2, render sources"):
            sources = self.generator.render_sources(keys)
        # The generator evaluates each candidate, because it retries those that fail.
        with timer.measure_stage("Stages 3 and 4, generate and evaluate"):
            glyphs = self.generator.generate_from_sources(sources)
            glyphs = [glyph for glyph in glyphs if not _is_flagged_alternate(glyph)]
        with timer.measure_stage("Stage 5, vectorize"):
            return [self._vectorize_hanzi(glyph) for glyph in glyphs]

    def _process_symbols(self, chars: list[str], timer: StageTimer) -> list[CompiledGlyph]:
        with timer.measure_stage("Stages 3 and 4, generate and evaluate"):
            styled = [char for char in chars if char != NOTDEF and not is_geometric_symbol(char)]
            bitmaps = self.generator.generate_symbols(styled)
        with timer.measure_stage("Stage 5, vectorize"):
            return [
                glyph for char in chars for glyph in self._vectorize_symbol(char, bitmaps.get(char))
            ]

    def _process_batch(self, keys: list[str]) -> tuple[list[CompiledGlyph], StageTimer]:
        timer = StageTimer()
        process = self._process_symbols if _is_symbol(keys[0]) else self._process_hanzi
        return process(keys, timer), timer

    @cached_property
    def generator(self) -> GlyphGenerator:
        style = open_style(self.style_data, self.style_name)
        return create_generator(style, self.settings, self.fallback_fonts)

    def __getstate__(self) -> dict[str, object]:
        """Omit the cached generator: each process creates its own."""
        return vars(replace(self))

    def validate_inputs(self) -> None:
        """Reject an invalid style, device or source font before any worker starts."""
        select_device(self.settings.device)
        style = open_style(self.style_data, self.style_name)
        SourceRenderer(self.settings.source_font or find_default_source_font(style))

    def compile_outline(
        self, outline: pathops.Path, advance_units: int = UNITS_PER_EM, traced: bool = True
    ) -> dict[CurveType, CompiledOutline]:
        """Apply `placement` and compile. `traced` outlines, from potrace, have a faster path."""
        if self.placement != Placement():
            if advance_units == UNITS_PER_EM:
                outline = outline.transform(*self.placement.transform)
                advance_units = self.placement.advance_units
            else:
                outline = outline.transform(*replace(self.placement, shift_x=0).transform)
                advance_units = round(advance_units * self.placement.scale_x)
        compile_function = compile_traced_outline if traced else compile_outline
        return compile_function(outline, self.curve_types, advance_units)

    def _split_into_batches(self, chars: Sequence[str]) -> list[list[str]]:
        """Return batches of glyph keys. A batch has only hanzi or only symbols."""
        symbols = [char for char in chars if _is_symbol(char)]
        hanzi = [char for char in chars if not _is_symbol(char)]
        alternates = [
            char + suffix
            for char in hanzi
            if get_frequency_rank(char) < self.settings.alternates
            for suffix in ALTERNATE_SUFFIXES
        ]
        # The stroke model runs on glyphs of one stroke count at a time.
        stroke_counts = get_stroke_counts()
        sorted_hanzi = sorted(hanzi + alternates, key=lambda key: -stroke_counts.get(key[0], 0))
        return [
            keys[start : start + GLYPH_BATCH_SIZE]
            for keys in (sorted_hanzi, symbols)
            for start in range(0, len(keys), GLYPH_BATCH_SIZE)
        ]

    def _get_max_process_count(self) -> int:
        # Several processes share a GPU: while one waits for it, the others evaluate and trace.
        free_bytes = get_free_memory_bytes(select_device(self.settings.device))
        return MAX_PROCESS_COUNT if free_bytes is None else free_bytes // _GPU_BYTES_PER_PROCESS

    def _vectorize_hanzi(self, glyph: GeneratedGlyph) -> CompiledGlyph:
        outlines = self.compile_outline(trace_bitmap(glyph.sdf_px))
        return CompiledGlyph(glyph.result.key, outlines, glyph.result, glyph.plan.strokes)

    def _vectorize_symbol(self, char: str, bitmap: SymbolBitmap | None) -> Iterator[CompiledGlyph]:
        """Yield the symbol and its vertical form. Without `bitmap`, use the built-in outline."""
        if bitmap is None:
            symbol = SymbolOutline(*get_symbol_outline(char))
        else:
            symbol = trace_symbol(char, bitmap.sdf_px, bitmap.offset_em)
        is_traced = bitmap is not None
        outlines = self.compile_outline(symbol.outline, symbol.advance_units, is_traced)
        yield CompiledGlyph(char, outlines, margins=symbol.margins)
        vertical_outline = make_vertical_form(char, symbol.outline)
        if vertical_outline is not None:
            outlines = self.compile_outline(vertical_outline, traced=is_traced)
            yield CompiledGlyph(char + VERTICAL_SUFFIX, outlines)


def _is_symbol(key: str) -> bool:
    return key == NOTDEF or has_symbol(key[0])


def _is_flagged_alternate(glyph: GeneratedGlyph) -> bool:
    return bool(glyph.result.variant) and glyph.result.status == "flagged"
