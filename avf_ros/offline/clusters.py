"""The rows of a survey table, gathered by the MixRBM's component."""

from collections import Counter

import numpy as np

from avf_ros.autonomy.evidence import pooled
from avf_ros.files.rasters import Raster
from avf_ros.files.survey_rows import SurveyTable
from avf_ros.models.bundle import Bundle
from avf_ros.models.manifest import cluster_name
from avf_ros.offline.predict import row_evidence
from avf_ros.reports.contact_sheet import EXAMPLES, Cluster
from avf_ros.sensing.records import NO_COMPONENT, Progress, no_progress
from avf_ros.sensing.refusal import Refusal


def find_clusters(
    bundle: Bundle, table: SurveyTable, raster: Raster | None, progress: Progress = no_progress
) -> list[Cluster]:
    """Largest first. The examples are a fair draw from each, not its best."""
    if not bundle.manifest.components:
        raise Refusal(f"{bundle.folder}: sound alone is not clustered; train with photos too")
    clusters: dict[int, Cluster] = {}
    rng = np.random.default_rng(0)
    found = row_evidence(bundle, table, raster, None, progress)
    for row, evidence in zip(table.rows, found, strict=True):
        values = pooled(evidence)
        if (component := bundle.component(list(evidence), values)) == NO_COMPONENT:
            continue
        cluster = clusters.setdefault(component, Cluster(cluster_name(component), Counter(), []))
        cluster.labels[row.label] += 1
        # Reservoir sampling, as a survey's photos do not fit in memory.
        slot = cluster.size - 1 if cluster.size <= EXAMPLES else int(rng.integers(cluster.size))
        if slot < EXAMPLES:
            shown = values.keys() & {"pixels", "relief", "depth"}
            cluster.examples[slot : slot + 1] = [{name: values[name][0] for name in shown}]
    if not clusters:
        raise Refusal(f"{table.path}: no row has a usable photo or bathymetry; add either")
    return sorted(clusters.values(), key=lambda cluster: -cluster.size)
