"""Parse the names of choice models, such as `sticky-kalman-softmax(decay=1)`."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from tabrl.bandits.choice_models import CHOICE_MODELS, ChoiceAgent
from tabrl.errors import InputError, create_unknown_name_error
from tabrl.formats.tables.column_lists import to_list
from tabrl.utils.specs import Spec, create_from_spec, parse_spec

_STICKY_PREFIX = "sticky-"


@dataclass(frozen=True)
class ModelSpec:
    """A choice model, and which of its parameters are fixed."""

    name: str  # as the user wrote it
    family: str  # its key in CHOICE_MODELS
    parameter_names: tuple[str, ...]
    fixed: Mapping[str, float]  # the values that the user fixed
    is_sticky: bool  # False fixes stickiness at 0, unless `fixed` has it

    def create_agent(self, arm_count: int, parameters: Mapping[str, float]) -> ChoiceAgent:
        """An agent with these `parameters`, which it validates, and defaults for the others."""
        agent = CHOICE_MODELS[self.family](**parameters)
        agent.initialize_arms(arm_count)
        return agent


def parse_model_spec(
    name: str, sticky: bool = False, fixed: Mapping[str, float] | None = None
) -> ModelSpec:
    """Values in the brackets of `name` override `fixed`, which may have other models' names."""
    spec = parse_spec(name.removeprefix(_STICKY_PREFIX))
    agent = create_from_spec("model", spec, CHOICE_MODELS)
    fixed_by_option = {
        key: value for key, value in (fixed or {}).items() if key in agent.parameter_names
    }
    fixed_by_name = dict(spec.settings) if isinstance(spec, Spec) else {}
    return ModelSpec(
        name=name,
        family=agent.model_name,
        parameter_names=tuple(agent.parameter_names),
        fixed=fixed_by_option | fixed_by_name,
        is_sticky=bool(sticky) or name.startswith(_STICKY_PREFIX),
    )


def parse_model_specs(
    model: str | Sequence[str], sticky: bool, fixed: Mapping[str, float] | None
) -> list[ModelSpec]:
    """Parse the arguments of `fit`. Each name in `fixed` must be a parameter of some model."""
    names = to_list(model)
    if not names or not all(isinstance(name, str) for name in names):
        raise InputError(
            f"model must be a name such as 'delta-softmax', or a list of names; got {model!r}."
        )
    specs = [parse_model_spec(name, sticky, fixed) for name in dict.fromkeys(names)]
    parameter_names = dict.fromkeys(name for spec in specs for name in spec.parameter_names)
    for name in fixed or {}:
        if name not in parameter_names:
            raise create_unknown_name_error("parameter", name, parameter_names)
    return specs
