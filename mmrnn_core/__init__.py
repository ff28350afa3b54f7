"""The Mixed Membership RNN: order histories in; errors by gap, topics and next baskets out."""

# ruff: noqa: F401
from pkgutil import resolve_name
from typing import TYPE_CHECKING

from mmrnn_core.config import Config

# These load on first use, so that the command line reads the settings without pandas or torch.
_SOURCES = {
    "Budget": "mmrnn_core.budget:Budget",
    "DataError": "mmrnn_core.data.table:DataError",
    "Forecasts": "mmrnn_core.forecasts:Forecasts",
    "Model": "mmrnn_core.model:Model",
    "Outlook": "mmrnn_core.outlook:Outlook",
    "Progress": "eventlens_base.progress:Progress",
    "Results": "mmrnn_core.results:Results",
    "check": "mmrnn_core.models.preparation:check",
    "check_outlook": "mmrnn_core.outlook:check_outlook",
    "contact_list": "mmrnn_core.contacts:contact_list",
    "find_fees": "mmrnn_core.data.fees:find_fees",
    "fit": "mmrnn_core.fitting:fit",
    "fit_outlook": "mmrnn_core.outlook:fit_outlook",
    "guest_totals": "mmrnn_core.data.guests:guest_totals",
    "join_orders": "mmrnn_core.data.exports:join_orders",
    "likely_buyers": "mmrnn_core.contacts:likely_buyers",
    "load": "mmrnn_core.model:load",
    "load_outlook": "mmrnn_core.outlook:load_outlook",
    "memory_needed": "mmrnn_core.models.preparation:memory_needed",
    "net_of_returns": "mmrnn_core.data.returns:net_of_returns",
    "run_paper": "mmrnn_core.paper:run_paper",
    "simulate_orders": "mmrnn_core.simulate:simulate_orders",
    "sweep": "mmrnn_core.sweep:",
}
__all__ = ["Config", *_SOURCES]

if TYPE_CHECKING:
    from eventlens_base.progress import Progress
    from mmrnn_core import sweep
    from mmrnn_core.budget import Budget
    from mmrnn_core.contacts import contact_list, likely_buyers
    from mmrnn_core.data.exports import join_orders
    from mmrnn_core.data.fees import find_fees
    from mmrnn_core.data.guests import guest_totals
    from mmrnn_core.data.returns import net_of_returns
    from mmrnn_core.data.table import DataError
    from mmrnn_core.fitting import fit
    from mmrnn_core.forecasts import Forecasts
    from mmrnn_core.model import Model, load
    from mmrnn_core.models.preparation import check, memory_needed
    from mmrnn_core.outlook import Outlook, check_outlook, fit_outlook, load_outlook
    from mmrnn_core.paper import run_paper
    from mmrnn_core.results import Results
    from mmrnn_core.simulate import simulate_orders
else:

    def __getattr__(name: str) -> object:
        if name not in _SOURCES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return resolve_name(_SOURCES[name])
