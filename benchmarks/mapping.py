"""`avf map` and the mapper node, from a small map to a region, beside Algorithm 1 in NumPy."""

import time
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import numpy as np

from avf_ros.files.geotiffs import write_bathymetry
from avf_ros.files.rasters import read_bathymetry
from avf_ros.nodes.client import Client, spinning_node, wait_until
from avf_ros.nodes.processes import running_nodes
from benchmarks.algorithm_1 import baseline_rates
from benchmarks.meters import AVF, cost_of, cpu_s, peak_mb
from benchmarks.subject import Subject

IDLE_S = 10


def terrain(folder: Path, cells: float, known_share: float = 1.0) -> Path:
    """The subject's seabed, mirrored out to a square with this many known cells."""
    depth = read_bathymetry(folder / "bathymetry.tif").depth
    side = round((cells / known_share) ** 0.5)
    middle = depth.window(depth.rows // 2 - 200, depth.columns // 2 - 200, 400, 400).values
    values = np.pad(np.nan_to_num(middle, nan=np.nanmean(middle)), (0, side), "symmetric")
    values = values[:side, :side].copy()
    values[round(side * known_share) :] = np.nan
    write_bathymetry(path := folder / "terrain.tif", depth.with_values(values))
    return path


def run(subject: Subject) -> None:
    print("\nMapping with 17 components, 256 wide")
    folder, rate = subject.folder, baseline_rates(subject)
    for model, cells, share in (
        ("model", 1.5e6, 1),
        ("published", 1.5e6, 1),
        ("model", 1.5e6, 0.1),
        *(("model", cells, 1) for cells in (2e6, 6e6, 20e6)),
    ):
        options = ("--query-image", "query.jpg", "--out", "mapped", "--overwrite")
        cost = cost_of(folder, *AVF, "map", model, terrain(folder, cells, share), *options)
        ratio = cells / cost.seconds / rate
        print(
            f"  avf map {model}, {cells:,.0f} cells, {share:.0%} known: {cost}; {ratio:.1f}x",
            flush=True,
        )
    for cells in (1e5, 1e6, 4e6):
        with TemporaryDirectory() as state:
            print(
                f"  The nodes, {cells:,.0f} cells: {_nodes(folder, cells, state, rate)}", flush=True
            )


def _nodes(folder: Path, cells: float, state: str, rate: float) -> str:
    namespace, photos = f"/bench_{time.time_ns()}", sorted((folder / "photos").iterdir())[:9]
    raster = terrain(folder, cells)
    parameters = {"model": folder / "model", "bathymetry": raster, "state_dir": state}
    with spinning_node("bench", namespace) as node:
        client = Client(node)

        def until_mapped() -> float:
            start = time.monotonic()
            client.grids.clear()
            while client.grid("habitat_grid").values[::50, ::50].min() < 0:
                time.sleep(0.01)
            return time.monotonic() - start

        def query(photo: Path) -> float:
            before, start = client.grids.get("utility_grid"), time.monotonic()
            client.set_query(photo.read_bytes())
            assert wait_until(lambda: client.grids.get("utility_grid") is not before, 60)
            taken = time.monotonic() - start
            time.sleep(0.5)
            return taken

        with running_nodes(["mapper"], parameters, namespace) as (mapper,):
            first_s = until_mapped()
            time.sleep(2)
            query_s = median(map(query, photos))
            client.set_query(explore=True)
            time.sleep(2)
            peak = peak_mb(mapper.pid)
        with running_nodes(["mapper"], parameters, namespace) as (mapper,):
            again_s = until_mapped()
            with running_nodes(["classifier", "planner"], parameters, namespace) as others:
                depth = read_bathymetry(raster).depth
                start = tuple(map(float, depth.centres(depth.rows // 2, depth.columns // 2)))
                time.sleep(6)
                asked = time.monotonic()
                client.plan_survey(3000, start, replan=False)
                plan_s, pids = time.monotonic() - asked, [p.pid for p in (mapper, *others)]
                before = np.array([cpu_s(pid) for pid in pids])
                time.sleep(IDLE_S)
                idle = (np.array([cpu_s(pid) for pid in pids]) - before).max() / IDLE_S
    return (
        f"mapped {first_s:.1f} s from the start, or {again_s:.1f} s with the cache; {peak:.0f} MB; "
        f"a query {query_s * 1e3:.0f} ms, {cells / rate / query_s:,.0f}x; "
        f"a plan of 3 km {plan_s:.2f} s; idle at most {idle:.1%} of a core"
    )
