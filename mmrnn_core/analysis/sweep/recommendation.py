"""Which kappa to use, and how sure that is, in figures and in plain words."""

from collections.abc import Iterable
from typing import Any

from eventlens_base.bootstrap import Interval
from mmrnn_core.analysis.sweep.outcome import Method, find_lstm
from mmrnn_core.evaluation.comparison import HeldOut, verdict
from mmrnn_core.models import named


def recommend(methods: list[Method], held_out: HeldOut) -> dict[str, Any] | None:
    """Choose on validation orders. The test orders only say how far the choice can be trusted."""
    settings = [method for method in methods if method.kappa is not None]
    lstm, best = find_lstm(settings), _best(settings)
    if best is None or lstm is None or len(settings) < 2:
        return None

    def against(other: Method | None) -> Interval | None:
        return held_out.compare(best.errors, other.errors) if other else None

    simple = _best(method for method in methods if method.model in named("average"))
    constant = _best(method for method in methods if method.model in named("control"))
    runner_up = _best(method for method in settings if method not in (best, lstm))
    against_lstm, against_simple = against(lstm), against(simple)
    against_constant = against(constant)

    sentences = [_on_lstm(best, lstm, against_lstm)]
    if runner_up and verdict(against(runner_up)) != "better":
        sentences.append(f"The test orders do not show it to be better than {_name(runner_up)}.")
    if simple:
        sentences.append(_on_simple(simple, against_simple))
    return {
        "kappa": best.kappa,
        "t0": best.t0,
        "against_lstm": against_lstm,
        "against_constant_rho": against_constant,
        "against_simple": against_simple,
        "best_simple": simple.model if simple else None,
        "statement": " ".join(sentences),
        "gap_statement": _on_gap(best, against_constant),
    }


def _best(methods: Iterable[Method]) -> Method | None:
    return min(methods, key=lambda method: method.validation_error, default=None)


def _name(method: Method) -> str:
    return f"κ = {method.kappa:g}" + (f" with t0 = {method.t0:g}" if method.t0 != 1 else "")


def _on_lstm(best: Method, lstm: Method, interval: Interval | None) -> str:
    if best is lstm:
        return "The plain LSTM (κ = 0) did best on validation orders: fading did not help."
    change = abs(best.errors.mean() / max(lstm.errors.mean(), 1e-12) - 1)
    ending = {
        "better": f"and its test error is {change:.1%} below the plain LSTM's",
        "worse": f"but its test error is {change:.1%} above the plain LSTM's",
        "level": "but on test orders it cannot be told apart from the plain LSTM",
    }
    return f"{_name(best)} did best on validation orders, {ending[verdict(interval)]} (κ = 0)."


def _on_simple(simple: Method, interval: Interval | None) -> str:
    name = simple.model.replace("-", " ")
    return {
        "better": f"It beats the best simple average, the {name}.",
        "worse": f"A simple average wins: the {name} has a lower test error.",
        "level": f"It cannot be told apart from a simple average, the {name}.",
    }[verdict(interval)]


def _on_gap(best: Method, interval: Interval | None) -> str:
    if best.kappa == 0:
        return "There is no sign that the gap matters: the best setting, κ = 0, ignores it."
    if interval is None:
        return "Whether the gap matters is not known until the constant ρ has been trained."
    return {
        "better": f"The gap matters: {_name(best)} beats a constant ρ, which ignores the gap.",
        "worse": f"Fading with the gap does not help: a constant ρ beats {_name(best)}.",
        "level": (
            f"There is no sign that the gap matters: {_name(best)} cannot be told apart "
            "from a constant ρ, which ignores the gap."
        ),
    }[verdict(interval)]
