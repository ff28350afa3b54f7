"""The MM-RNN, and the recurrent baselines: the same network with a part swapped or left out."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
import torch
from torch import nn

from mmrnn_core.config import Config
from mmrnn_core.data.catalogue import Catalogue
from mmrnn_core.models.own_items.network import OwnNetwork
from mmrnn_core.models.recurrent.network import (
    BasicHead,
    ConstantRho,
    DailyLstm,
    FittedBase,
    FixedKappa,
    Gate,
    GruD,
    HistoryBase,
    LearnedKappa,
    Lstm,
    Network,
    TopicHead,
)


@dataclass(frozen=True)
class Variant:
    gate: Callable[[Config], Gate] = lambda config: torch.ones_like
    memory: Callable[[int, int], nn.Module] | None = Lstm

    def __call__(self, config: Config, catalogue: Catalogue, topics: np.ndarray | None) -> Network:
        gate, population = self.gate(config), catalogue.population
        if catalogue.is_grouped:
            groups = int(catalogue.columns["group"].max()) + 1
            return OwnNetwork(config, catalogue, gate, self._memory(groups, config))
        head = BasicHead(population) if topics is None else TopicHead(population, topics)
        components, base = len(head.population), None
        if config.has_base:
            fitted = config.base == "fitted"
            base = FittedBase(len(catalogue.customers), components) if fitted else HistoryBase()
        return Network(config, head, gate, base, self._memory(components, config))

    def _memory(self, components: int, config: Config) -> nn.Module | None:
        return self.memory(components, config.hidden) if self.memory else None


def _power_law(config: Config) -> Gate:
    if config.learn_kappa:
        return LearnedKappa(config.kappa or Config.kappa, config.t0)
    return FixedKappa(config.kappa, config.t0)


MM_RNN = Variant(_power_law)
LSTM = Variant(lambda config: FixedKappa(0, config.t0))  # the paper's Equation 4
BASE = Variant(lambda config: torch.zeros_like, memory=None)
CONSTANT = Variant(lambda config: ConstantRho())
MEAN = Variant(memory=partial(DailyLstm, fill="mean"))
FORWARD = Variant(memory=partial(DailyLstm, fill="forward"))
ZERO = Variant(memory=partial(DailyLstm, fill="zero"))
GRU_D = Variant(memory=GruD)
