"""What the sensors read during the recording, on the report's time axis."""

from replay._report._figures import Data
from replay._report._observation import Observation


def sensors(seen: Observation) -> Data:
    return {"series": [], "absence": "This pinball has no readings."}
