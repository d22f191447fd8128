"""The options that say how to print, write and plot a result."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, NamedTuple

from tabrl.cli.options.declarations import (
    OUTPUT_PANEL,
    JsonOption,
    declare_option,
    declare_output_file,
)
from tabrl.cli.options.paths import validate_output_path, validate_table_path
from tabrl.displayable import Displayable
from tabrl.errors import InputError
from tabrl.views import registry
from tabrl.views.registry import PlotContext
from tabrl.views.text.summary import SummaryOptions

if TYPE_CHECKING:
    import polars

_OMITTED_ROWS_HINT = "--all, -o FILE or --json"


class ExtraOutput(NamedTuple):
    """A file that only one command writes."""

    path: Path | None  # None if the user did not ask for it
    write: Callable[[Path], object]


def create_table_output(
    path: Path | None, build_frame: "Callable[[], polars.DataFrame]"
) -> ExtraOutput:
    return ExtraOutput(path, lambda path: _write_table(build_frame(), path))


@dataclass
class PlotOptions:
    plot: Annotated[Path | None, declare_output_file("Plot the result: .png, .svg or .pdf.")] = None
    plot_kind: Annotated[
        str | None,
        declare_option(
            "The kind of plot. An unknown name lists them.", panel=OUTPUT_PANEL, metavar="NAME"
        ),
    ] = None

    def __post_init__(self) -> None:
        validate_output_path(self.plot, registry.PLOT_SUFFIXES)
        if self.plot_kind is not None and self.plot is None:
            raise InputError(f"--plot-kind {self.plot_kind} requires --plot FILE.")

    def resolve_plot_kind(
        self, result_type: type[Displayable], context: PlotContext | None = None
    ) -> str | None:
        """The name of the kind to plot, or None without `--plot`.

        Call it before long work: it raises InputError if the result will not have that kind.
        """
        if self.plot is None:
            return None
        kind, _ = registry.select_plot_kind(result_type, self.plot_kind, context or PlotContext())
        return kind.name

    def write_plot(self, result: Displayable) -> None:
        if self.plot is not None:
            result.plot(self.plot, self.plot_kind)


@dataclass
class OutputOptions(PlotOptions):
    json: JsonOption = False
    output: Annotated[
        Path | None,
        declare_output_file(
            "Write the result: .csv, .tsv, .parquet, .xlsx or .json.", "--output", "-o"
        ),
    ] = None
    show_all_rows: Annotated[
        bool, declare_option("Print every row.", "--all", panel=OUTPUT_PANEL)
    ] = False

    def __post_init__(self) -> None:
        super().__post_init__()
        validate_table_path(self.output, extra_suffixes=[".json"])

    @property
    def paths(self) -> list[Path | None]:
        return [self.output, self.plot]

    def emit_result(
        self,
        result: Displayable,
        extra_outputs: Sequence[ExtraOutput] = (),
        source_name: str | None = None,
    ) -> None:
        """Write the requested files, and print the summary or the JSON record."""
        try:
            if self.output is not None:
                _write_result(result, self.output)
            for extra_output in extra_outputs:
                if extra_output.path is not None:
                    extra_output.write(extra_output.path)
            self.write_plot(result)
        finally:  # The user still gets the result if a file cannot be written.
            print(_dump_result(result) if self.json else self._render_summary(result, source_name))

    def _render_summary(self, result: Displayable, source_name: str | None) -> str:
        options = SummaryOptions(
            show_all_rows=self.show_all_rows, allow_long_evaluation=True, source_name=source_name
        )
        return registry.build_summary(result, options).render_text(_OMITTED_ROWS_HINT)


def _dump_result(result: Displayable) -> str:
    from tabrl.views.json_output import dump_json

    return dump_json(registry.build_record(result))


def _write_result(result: Displayable, path: Path) -> None:
    if path.suffix.lower() == ".json":
        from tabrl.formats.atomic_write import open_atomic

        with open_atomic(path) as file:
            file.write(_dump_result(result).encode())
    else:
        _write_table(registry.build_frame(result), path)


def _write_table(frame: "polars.DataFrame", path: Path) -> None:
    from tabrl.formats.tables.table_writer import write_table

    write_table(frame, path)
