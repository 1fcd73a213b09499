"""avf extract"""

from typing import Annotated

from typer import Option

from avf_ros.cli import options
from avf_ros.cli.terminal import progress_bar, say
from avf_ros.sensing.conventions import Conventions


@options.with_settings
def extract(
    bag: options.Bag,
    out: options.OutFolder,
    every: Annotated[float, Option(min=0, help="Seconds between rows; 0 keeps every frame.")] = 0.0,
    sound_length: Annotated[float, Option(min=0.1, max=60, help="Seconds of sound a row.")] = 4.0,
    spacing: Annotated[float, Option(min=0.01, help="Metres between cells of soundings.")] = 1.0,
    topics: options.Topics = None,
    overwrite: options.Overwrite = False,
    *,
    conventions: Conventions,
) -> None:
    """Turn a bag into a survey table, ready for labels and `avf train`."""
    from avf_ros.autonomy.chart import Chart
    from avf_ros.files.bags import read_bag
    from avf_ros.files.class_folders import EXTRACTED_TABLE
    from avf_ros.files.outputs import staged
    from avf_ros.offline import extract as offline

    chart, table = Chart(None, conventions, spacing_m=spacing), out / EXTRACTED_TABLE
    with (
        read_bag(bag, options.parse_topics(topics)) as reader,
        staged(
            out, [EXTRACTED_TABLE, "images", "sounds", "bathymetry.tif"], overwrite, [bag]
        ) as folder,
        progress_bar() as bar,
    ):
        if table.exists():
            offline.check_unlabelled(table)
        rows = offline.extract(reader, chart, folder, every, sound_length, bar)
    raster = f" --bathymetry {out / 'bathymetry.tif'}" if chart.version else ""
    say(f"Wrote {rows} rows. Fill in the label column, then: avf train {table}{raster} --out MODEL")
