"""avf check"""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from avf_ros.cli import options
from avf_ros.cli.terminal import progress_bar, say
from avf_ros.sensing.conventions import Conventions
from avf_ros.sensing.refusal import Refusal


@options.with_settings
def check(
    model: options.Model,
    bag: Annotated[Path | None, Argument(help="A bag; without one, the live topics.")] = None,
    bathymetry: options.Bathymetry = None,
    seconds: Annotated[float, Option(min=1, help="How long to listen to live topics.")] = 12.0,
    device: options.Device = "auto",
    topics: options.Topics = None,
    namespace: options.Namespace = "",
    *,
    conventions: Conventions,
) -> None:
    """The deck check. It exits with status 1 if any line fails."""
    from avf_ros.files.bags import read_bag
    from avf_ros.messages.inputs import inputs_for
    from avf_ros.models.bundle import Bundle
    from avf_ros.offline.deck_check import Finding, Inspection, failed

    def findings() -> Iterator[Finding]:
        try:
            bundle = Bundle(model, only=())
        except Refusal as refusal:
            yield failed("bundle", refusal)
            return
        manifest, chosen = bundle.manifest, options.parse_topics(topics)
        yield Finding(
            "bundle", f"{bundle.hash}, for {', '.join(manifest.sensors)}. {manifest.note}".strip()
        )
        try:
            bundle = Bundle(model, device)
            bundle.warm_up()
            yield Finding("device", f"every graph ran on {bundle.device}")
        except Refusal as refusal:
            yield failed("device", refusal)
        try:
            chart = options.open_chart(
                bundle, conventions, options.open_raster(bathymetry, conventions)
            )
        except Refusal as refusal:
            yield failed("map", refusal)
            return
        inspection, wanted = (
            Inspection(manifest, chart),
            inputs_for(manifest.sensors, bool(bathymetry)),
        )
        with progress_bar() as bar:
            if bag:
                with read_bag(bag, chosen, wanted) as reader:
                    inspection.intake.read(reader, reader, bar)
                    offers = {name: reader.offer(name) for name in wanted}
            else:
                from avf_ros.nodes.listener import listen

                offers = listen(wanted, chosen, namespace, seconds, inspection.intake.hear, bar)
                inspection.intake.finish()
        yield from inspection.findings(offers)

    passed = True
    for finding in findings():
        say(str(finding))
        passed &= not finding.cure
    raise Exit(0 if passed else 1)
