"""What must be the same for two runs' models to be ranked together."""

from bench.commands.saved_run import Run
from bench.data.known import known_names

_OPTIONS = (
    "horizon",
    "step",
    "min_history",
    "refit",
    "update",
    "window",
    "season",
    "seed",
    "seeds",
)
_TRADING = ("strategy", "cost_bps")


def difference(one: Run, other: Run) -> str:
    """Each term on which they differ, with both values. Empty if there is none."""
    ours, theirs = _terms(one), _terms(other)
    return "; ".join(
        f"{term}: {_shown(value)} and {_shown(theirs[term])}"
        for term, value in ours.items()
        if value != theirs[term]
    )


def _terms(run: Run) -> dict[str, object]:
    data, test, settings = run.record.data, run.record.test, run.settings
    return {
        "data fingerprint": data.fingerprint[:16],
        "last date": data.last_date,
        "target": data.target,
        "kind": ", ".join(test.kinds),
        "origins": test.origins,
        "cutoffs": f"{test.first_cutoff} to {test.last_cutoff}",
        "forecasts": "made by bench" if run.record.metadata.checked else "made elsewhere",
        "baseline": ", ".join(run.record.findings.baselines),
        "series": data.series,
        "risk-free rate": f"{run.record.findings.risk_free:.4%}",
        "--known": ", ".join(sorted(known_names(settings.known))),
        **{f"--{n.replace('_', '-')}": getattr(settings, n) for n in (*_OPTIONS, *_TRADING)},
    }


def _shown(value: object) -> object:
    return "none" if value in (None, "") else value


def finished(run: Run) -> list[str]:
    """The models that have scores, best first."""
    return list(run.scores["model"][run.scores["status"] == "ok"])
