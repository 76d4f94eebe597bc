"""Let reins control a plant that lives in Python.

    python3 examples/stream/client.py testdata/control/swing.yaml
"""

import json
import math
import subprocess
import sys


class Controller:
    """One `reins control --stream` process."""

    def __init__(self, task, *flags):
        command = ["reins", "control", task, "--stream", *flags]
        self.process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.communicate()

    def step(self, **measurement):
        """Send x=[...] or y=[...], and return the reply, whose input is ["u"]."""
        print(json.dumps(measurement), file=self.process.stdin, flush=True)
        reply = json.loads(self.process.stdout.readline() or '{"error": "reins has ended"}')
        if "error" in reply:
            raise ValueError(reply["error"])
        return reply


if __name__ == "__main__":
    theta, omega, h = 0.0, 0.0, 0.05
    with Controller(*sys.argv[1:]) as controller:
        for _ in range(200):
            (u,) = controller.step(x=[theta, omega])["u"]
            theta, omega = theta + h * omega, omega + h * (u - 9.81 * math.sin(theta) - 0.5 * omega)
    print(f"the pendulum ends at {theta:.3f} rad")
