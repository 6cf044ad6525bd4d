"""Fills the cluster under a plain Tuner, without drawing trials long before they can run.

Tune starts one actor at a time for a custom searcher, which leaves cores idle. A `ConcurrencyLimiter` of the
CPU count would mend that, but with GPU trials it would queue dozens of stale suggestions. So Tune's queue is
widened, and suggestions are held to what fits, judged from the placement groups that Tune creates.
"""

import os
import time
from collections import Counter
from collections.abc import Mapping

import ray
from ray.util import placement_group_table

QUEUE_VARIABLE = "TUNE_MAX_PENDING_TRIALS_PG"
REFRESH_SECONDS = 1.0


class Slots:
    def __init__(self, opening: int) -> None:
        """`opening` trials may go out before their size is known: those that depend on no result."""
        self._opening = opening
        self._older_groups = set(placement_group_table())
        self._request: Counter[str] = Counter()
        self._capacity = 0
        self._refreshed = -REFRESH_SECONDS
        self._widened = True
        os.environ[QUEUE_VARIABLE] = str(max(int(ray.cluster_resources().get("CPU", 1)), 1))

    @staticmethod
    def needed() -> bool:
        return ray.is_initialized() and QUEUE_VARIABLE not in os.environ

    def admit(self, live: int) -> bool:
        """Whether one more trial may join those not yet finished."""
        if self._widened:  # Tune has read it by the time it asks, and later Tuners must not
            os.environ.pop(QUEUE_VARIABLE, None)
            self._widened = False
        if not ray.is_initialized():
            return True
        if not self._request and not self._learn_request():
            return live < self._opening
        if time.monotonic() - self._refreshed > REFRESH_SECONDS:
            self._refreshed = time.monotonic()
            self._capacity = self._fitting(ray.cluster_resources())
            if self._fitting(ray.available_resources()):  # paused trials are live but hold nothing
                return True
        return live <= self._capacity  # one waits, which is what makes an autoscaler add nodes

    def _learn_request(self) -> bool:
        for name, group in placement_group_table().items():
            if name not in self._older_groups:
                for bundle in group["bundles"].values():
                    self._request.update({kind: amount for kind, amount in bundle.items() if amount})
                break
        return bool(self._request)

    def _fitting(self, resources: Mapping[str, float]) -> int:
        return min(int(resources.get(kind, 0) / amount + 1e-6) for kind, amount in self._request.items())
