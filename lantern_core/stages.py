"""The stages of a fit as the user sees them, and roughly how long each takes."""

from lantern_core.config import Config
from lantern_core.data.log import EventLog
from lantern_core.evaluation.realism import cascades_to_generate
from lantern_core.limits import count_pairs

READING = "Reading the log"
NETWORK = "Finding the network"
BASELINES = "Testing the network and the baselines"
LIKELIHOOD = "Training the generator"
IMITATION = "Imitating real cascades"
TESTING = "Testing the model"
CREDITING = "Crediting events to edges"


def expected_seconds(log: EventLog, config: Config) -> dict[str, float]:
    """Rough timings on one CPU core. Only their proportions matter."""
    events, pairs = len(log.times), count_pairs(log.sizes, config.look_back)
    table = config.spec.slowness * (0.01 + 0.5e-6 * pairs + 2e-6 * events)
    generated = cascades_to_generate(log) * log.sizes.mean()
    seconds = {
        NETWORK: (5 if config.spec.generator else 2) * table,
        BASELINES: 0.2 + 0.4e-6 * pairs + 2e-6 * events,
    }
    if not config.spec.generator:
        return seconds | {TESTING: 3e-6 * generated}
    forward = 3e-6 + 0.3e-6 * min(pairs / events, config.context)  # for one event
    return seconds | {
        LIKELIHOOD: config.epochs * (0.2 + 2 * forward * min(events, 200_000)),
        IMITATION: 0.05
        * (min(config.adversarial_steps, 10) if config.epochs else config.adversarial_steps),
        TESTING: forward * (0.2 * events + 2 * generated),
        CREDITING: forward * events,
    }
