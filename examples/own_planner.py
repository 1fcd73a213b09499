"""Usage: python examples/own_planner.py PHOTO [NAMESPACE]. A planner of your own, in outline."""

import sys
import time
from pathlib import Path

import numpy as np

from avf_ros.nodes.client import Client, spinning_node

METRES_PER_POINT = 10.0  # how far the vehicle should go for one more point of utility

with spinning_node("own_planner", *sys.argv[2:]) as node:
    client = Client(node)
    print(client.set_query(Path(sys.argv[1]).read_bytes()), flush=True)
    while True:
        time.sleep(2)
        utility = client.grid("utility_grid")  # 0..100, and -1 for none; seen ground is 0
        rows, columns = np.nonzero(utility.values > 0)
        if not len(rows):
            continue
        x_m, y_m = utility.centres(rows, columns)
        worth = utility.values[rows, columns].astype(float)
        if client.observations and (vehicle := client.observations[-1].position):
            worth -= np.hypot(x_m - vehicle.x_m, y_m - vehicle.y_m) / METRES_PER_POINT
        best = worth.argmax()
        # Send this to your controller, which also keeps the vehicle off the seabed.
        print(f"goal in {utility.frame_id}: {x_m[best]:.1f} {y_m[best]:.1f}", flush=True)
