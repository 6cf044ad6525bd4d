from seatune.dashboards.progress import Standing, TerminalProgress
from seatune.dashboards.summary import render_summary


def scores(model, linear):
    def row(rmse):
        return {"roll\x1b[2J": {"rmse": rmse, "mae": rmse, "cc": None}}

    loss = {"model": model**2, "persistence": 1.0, "linear": linear**2}
    return {"model": row(model), "persistence": row(1.0), "linear": row(linear), "samples": 9, "loss": loss}


def summary(model, linear):
    return render_summary(
        {
            "status": "finished",
            "algorithm": "isao",
            "subject": "tcn",
            "budget": 1,
            "seconds": 75,
            "trials": {"complete": 1},
            "failures": {},
            "best": {"trial": 0, "params": {"filters": 8}, "loss": model**2, "seconds": 1},
            "validation": scores(model, linear),
            "test": scores(model, linear),
        }
    )


def test_the_summary_says_when_a_baseline_wins():
    assert "does not beat the linear baseline on the validation data" in summary(0.5, 0.4).splitlines()[0]
    assert "does not beat persistence" in summary(1.5, 1.2)
    assert "baseline" not in summary(0.3, 0.4)


def test_a_column_name_cannot_drive_the_terminal():
    assert "\x1b" not in summary(0.5, 0.4)
    assert "roll\\x1b[2J" in summary(0.5, 0.4)


def test_outside_a_terminal_progress_is_a_few_plain_lines(capsys, monkeypatch):
    monkeypatch.delenv("FORCE_COLOR", raising=False)
    with TerminalProgress() as progress:
        for finished in range(1, 101):
            progress.failure(f"trial {finished}", "[bold]same reason")
            progress.update(Standing(finished, 100, 100 - finished, pruned=2, best=0.25))
    assert capsys.readouterr().err.splitlines() == [
        "trial 1 failed: [bold]same reason",
        "1/100 trials, best 0.25, 2 pruned, about 1 min 39 s left",
        "100/100 trials, best 0.25, 2 pruned",
    ]
