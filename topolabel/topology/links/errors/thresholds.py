"""Which counters tell of a bad link, and how much is too much. docs/link-errors.md says whose each limit is."""

from collections.abc import Iterable, Iterator
from datetime import timedelta
from enum import Enum, auto

from topolabel.model.cables import Health
from topolabel.model.link_reports import Complaint, Count


class CounterKind(Enum):
    SYMBOL = auto()  # a few are allowed
    DROPPED = auto()  # a share of the packets is allowed
    DOWNED = auto()  # it also rises when the far end restarts
    STRICT = auto()  # any rise is a fault
    MILD = auto()  # worth a warning


# Traffic, congestion and errors that came from another link are left out.
OF_CABLES = {
    "SymbolErrorCounter": CounterKind.SYMBOL,
    "PortRcvErrors": CounterKind.DROPPED,
    "LinkDownedCounter": CounterKind.DOWNED,
    "LinkErrorRecoveryCounter": CounterKind.STRICT,
    "LocalLinkIntegrityErrors": CounterKind.STRICT,
    "ExcessiveBufferOverrunErrors": CounterKind.STRICT,
    # mlxlink reads the adapter, whose counters start again when its host does.
    "Symbol Errors": CounterKind.SYMBOL,
    "Link Down Counter": CounterKind.STRICT,
    "Link Error Recovery Counter": CounterKind.STRICT,
}
FAILED_RECOVERIES = "Link recovery failed events"
OF_NVLINKS = dict.fromkeys(
    (
        "Symbol Errors",
        "Effective Errors",
        "Rx Errors",
        "Rx remote Errors",
        "Rx General Errors",
        "Malformed packet Errors",
        "Buffer overrun Errors",
        "Local link integrity Errors",
        "Total link recovery events",
        FAILED_RECOVERIES,
        "Replay Errors",
        "Recovery Errors",
        "CRC Errors",
    ),
    CounterKind.STRICT,
) | {"Link recovery successful events": CounterKind.MILD}

# Without the extended counters, InfiniBand's stop at these values.
_CEILINGS = {
    "SymbolErrorCounter": 65535,
    "PortRcvErrors": 65535,
    "LinkDownedCounter": 255,
    "LinkErrorRecoveryCounter": 255,
    "LocalLinkIntegrityErrors": 15,
    "ExcessiveBufferOverrunErrors": 15,
}
SYMBOL_WINDOW = timedelta(minutes=125)
_SHORT_SYMBOL_WINDOW = timedelta(minutes=12)
_SYMBOL_ERRORS = 3
_DROP_RATE = 1e-12
_EFFECTIVE_BER = 1e-12
_CABLE_SYMBOL_BER = 1e-14
_NO_ERRORS_BER = 15e-238  # most firmware prints 15E-255 for no errors, and Blackwell's total is this
_RAW_BER = 1e-7


def is_full(count: Count) -> bool:
    return count.value == _CEILINGS.get(count.counter)


def are_many_symbol_errors(errors: int, within: timedelta | None) -> bool:
    if within is None or within <= _SHORT_SYMBOL_WINDOW:
        return errors >= _SYMBOL_ERRORS
    return errors > _SYMBOL_ERRORS * max(1, within / SYMBOL_WINDOW)


def are_many_drops(errors: int, packets: int | None) -> bool:
    return errors > _DROP_RATE * (packets or 0)


def of_a_cables_rates(symbol: float, effective: float, symbol_errors: int | None = None) -> tuple[Complaint, ...]:
    """Soon after the counters are cleared, a single error makes a high rate."""
    is_chance = symbol_errors is not None and 0 < symbol_errors < _SYMBOL_ERRORS
    rates = [("symbol", 0 if is_chance else symbol, _CABLE_SYMBOL_BER), ("effective", effective, _EFFECTIVE_BER)]
    return tuple(_over(rates))


def of_a_bad_signal(raw: float) -> tuple[Complaint, ...]:
    """A healthy link's raw rate is often as high, so it counts only where the firmware calls the signal bad."""
    reason = f"mlxlink reports bad signal integrity, at a raw bit error rate of {raw:.2g}."
    return (Complaint(health=Health.ERRORS, reason=reason),) if raw > _RAW_BER else ()


def of_an_nvlink(symbol: float, effective: float, failed_recoveries: int) -> tuple[Complaint, ...]:
    complaints = list(_over([("symbol", symbol, _NO_ERRORS_BER), ("effective", effective, _EFFECTIVE_BER)]))
    if failed_recoveries:
        complaints.append(Complaint(health=Health.ERRORS, reason=f"{failed_recoveries} of its recoveries failed."))
    return tuple(complaints)


def _over(rates: Iterable[tuple[str, float, float]]) -> Iterator[Complaint]:
    for name, rate, limit in rates:
        if rate > limit:
            yield Complaint(health=Health.ERRORS, reason=f"Its {name} bit error rate is {rate:.2g}.")
