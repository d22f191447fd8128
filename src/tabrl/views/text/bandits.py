"""The summary of a `BanditRun`."""

from tabrl.bandits.results import BanditRun
from tabrl.views.text.formatting import format_count, format_interval
from tabrl.views.text.summary import Paragraph, Summary, SummaryOptions


def summarize_bandit_run(run: BanditRun, options: SummaryOptions) -> Summary:
    length = f"{format_count(run.seeds, 'seed')} of {format_count(run.steps, 'pull')}"
    low, high = run.interval
    metrics = Paragraph(
        f"Regret:              {run.regret:.6g}   {format_interval(low, high, digits=6)}",
        f"Reward per pull:     {run.reward:.6g}",
        f"Pulls on a best arm: {run.best_share:.1%}",
    )
    return Summary([Paragraph(run.problem, run.agent, length), metrics])
