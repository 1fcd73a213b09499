"""In a real browser."""

import shutil
from dataclasses import replace

import numpy as np
import pytest
from playwright.sync_api import sync_playwright

from avf_ros.autonomy.chart import Chart
from avf_ros.autonomy.queries import make_query
from avf_ros.files.bags import read_bag
from avf_ros.offline.replay import replay
from avf_ros.reports.dive_report import Dive, write_report
from avf_ros.sensing.grid import Grid
from avf_ros.sensing.records import Observation, Position

pytestmark = pytest.mark.xdist_group("browser")
BROWSERS = ("chromium", "chromium-browser", "google-chrome")


@pytest.fixture(scope="module")
def browse():
    if not (program := next(filter(None, map(shutil.which, BROWSERS)), None)):
        pytest.skip("install chromium to test the report in a browser")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program)

        def browse(path):
            """The page, and whatever it fetched or failed at."""
            page, faults = browser.new_page(offline=True), []
            page.on("request", lambda r: r.url.startswith(("file", "data")) or faults.append(r.url))
            page.on("pageerror", lambda error: faults.append(error))
            page.on("dialog", lambda dialog: faults.append(dialog.dismiss()))
            page.goto(path.as_uri())
            return page, faults

        yield browse


def test_the_report_has_every_part_and_a_click_shows_that_frame(browse, bundle, world, tmp_path):
    with read_bag(world / "dive") as bag:
        query, chart = make_query(bundle, class_name="kelp"), Chart(bundle.manifest.bathymetry)
        dive = replay(bundle, bag, chart, tmp_path, query, budget_m=500)
    page, faults = browse(tmp_path / "report.html")
    for name in ("track", "habitat", "confidence", "utility", "clusters"):
        assert page.locator(f"#{name} image, #{name} .scale, #{name} .north").count() == 3
    assert page.locator("#path").is_visible() and page.locator(".timeline img").count() == 6
    assert page.evaluate("[...document.images].every(picture => picture.naturalWidth > 0)")
    assert bundle.hash in page.inner_text(".settings") and page.locator("figure").count() > 40
    x, y = page.evaluate("shots[90]")[:2]
    page.click("#track", position={"x": x, "y": y})
    assert f"stamp_ns {dive.observations[90].stamp_ns}" in page.inner_text("#shown")
    assert page.get_attribute("#shown img", "src") == dive.album.along_track[90].frame
    page.keyboard.press("ArrowRight")
    assert f"stamp_ns {dive.observations[91].stamp_ns}" in page.inner_text("#shown") and not faults


def test_ten_hours_fit_in_20_mb_and_users_text_stays_text(browse, bundle, tmp_path, monkeypatch):
    text, rng = '</script>"><img src=x onerror=alert(1)>', np.random.default_rng(0)
    classes = (text, *bundle.manifest.classes[1:])
    monkeypatch.setattr(bundle, "manifest", replace(bundle.manifest, classes=classes, note=text))
    noise = rng.integers(256, size=(224, 224, 3), dtype=np.uint8)  # the worst for a JPEG
    depth = Grid(rng.uniform(10, 30, (1500, 1500)).astype("f"), 0, 0, 5)
    tops = {"habitat": 5, "clusters": 9, "confidence": 101, "utility": 101}
    grids = {
        n: depth.with_values(rng.integers(top, size=(1500, 1500), dtype="b"))
        for n, top in tops.items()
    }
    dive = Dive(
        bundle, depth=depth, grids=grids, query=text, problems=[text], settings={"bag": text}
    )
    for n, odds in enumerate(rng.dirichlet(np.ones(5), 72_000)):
        at = Position(n * 500_000_000, "map", 0.75 * (n % 8000), n // 8000 * 700, 0)
        shown = {"pixels": noise, "spectrogram": -noise[..., 0].astype("f")}
        answer = Observation(at.stamp_ns, "", at, classes, odds, ("image",), False, n % 9, **shown)
        dive.add(answer, at.stamp_ns + 10**8)
    write_report(path := tmp_path / "report.html", dive)
    page, faults = browse(path)
    assert path.stat().st_size < 20e6 and not faults
    assert page.inner_text("body").count(text) > 5 and page.locator("img[src=x]").count() == 0
