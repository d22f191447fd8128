"""`tabrl learn`."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

import tabrl
from tabrl.cli.options.declarations import (
    AGENT_PANEL,
    CheckpointsOption,
    DiscountOption,
    MaxEpisodeStepsOption,
    SeedCountOption,
    SeedOption,
    declare_option,
    declare_output_file,
)
from tabrl.cli.options.model import ModelOptions, SourceArgument
from tabrl.cli.options.output import ExtraOutput, OutputOptions, create_table_output
from tabrl.cli.options.paths import protect_inputs, validate_output_path, validate_table_path
from tabrl.formats.overwrite_guard import get_file_id
from tabrl.utils.specs import parse_spec

_DEFAULT_AGENT = "explorer"


@dataclass
class AgentOptions:
    agent: Annotated[
        str | None,
        declare_option(
            "A name from `tabrl list`, with any hyperparameters: 'sarsa(trace_decay=0.9)'; "
            f"or FILE.py:CLASS. By default, {_DEFAULT_AGENT}.",
            metavar="NAME",
        ),
    ] = None
    learning_rate: Annotated[
        str | None,
        declare_option(
            "A number or a schedule: 'linear(1, 0.1, 10000)'.", panel=AGENT_PANEL, metavar="RATE"
        ),
    ] = None
    exploration: Annotated[
        str | None, declare_option("A rule: 'boltzmann(0.5)'.", panel=AGENT_PANEL, metavar="RULE")
    ] = None
    resume: Annotated[
        Path | None,
        declare_option("Continue an agent that --save wrote.", panel=AGENT_PANEL, metavar="FILE"),
    ] = None

    def create_agent(self, environment: Any) -> Any:
        """The `agent` argument of `tabrl.learn`: a new agent, or with `--resume` a Learner."""
        from tabrl.agents import as_agent
        from tabrl.formats.scripts import load_script_object

        options = {"learning_rate": self.learning_rate, "exploration": self.exploration}
        hyperparameters = {name: text for name, text in options.items() if text is not None}
        if self.resume and not self.agent and not hyperparameters:
            return tabrl.Learner.load(self.resume, environment)
        name = self.agent or _DEFAULT_AGENT
        agent = as_agent(load_script_object(name) or name, **hyperparameters)
        return tabrl.Learner.load(self.resume, environment, agent) if self.resume else agent


def run_learn(
    source: SourceArgument,
    model_options: ModelOptions,
    output_options: OutputOptions,
    agent_options: AgentOptions,
    steps: Annotated[
        int | None, declare_option("Per seed. By default 100,000, or more for a large model.")
    ] = None,
    episodes: Annotated[int | None, declare_option("Per seed, in place of --steps.")] = None,
    seeds: SeedCountOption = 1,
    seed: SeedOption = 0,
    discount: DiscountOption = None,
    max_episode_steps: MaxEpisodeStepsOption = None,
    policy: Annotated[
        str | None,
        declare_option(
            "For a passive agent: a policy file, uniform or optimal.",
            panel=AGENT_PANEL,
            metavar="FILE",
        ),
    ] = None,
    bins: Annotated[
        str | None,
        declare_option(
            "For continuous observations: a count, or a count or list of edges per component.",
            panel=AGENT_PANEL,
            metavar="LIST",
        ),
    ] = None,
    save: Annotated[
        Path | None, declare_output_file("Save the agent of the seed that is shown.")
    ] = None,
    curves: Annotated[
        Path | None, declare_output_file("Write the learning curves as a table.")
    ] = None,
    checkpoints: CheckpointsOption = 50,
) -> None:
    """Learn a policy from experience, and evaluate it."""
    validate_table_path(curves)
    validate_output_path(save, suffixes=None)
    resume = agent_options.resume
    is_saved_in_place = resume and save and get_file_id(resume) == get_file_id(save)
    protect_inputs(
        inputs=[source, policy],
        outputs=[*output_options.paths, curves, save],
        updated_path=save if is_saved_in_place else None,
    )
    plot_kind = output_options.resolve_plot_kind(tabrl.Run)
    needs_curves = curves is not None or plot_kind == "curves"

    environment = model_options.load_model_or_env(source)
    run = tabrl.learn(
        environment,
        agent_options.create_agent(environment),
        steps=steps,
        episodes=episodes,
        seeds=seeds,
        seed=seed,
        discount=discount,
        max_episode_steps=max_episode_steps,
        policy=policy,
        bins=None if bins is None else parse_spec(bins),
        checkpoints=checkpoints if needs_curves else None,
    )
    extra_outputs = [
        ExtraOutput(save, lambda path: run.learner().save(path)),
        create_table_output(curves, run.to_frame),
    ]
    output_options.emit_result(run, extra_outputs, source_name=source)
