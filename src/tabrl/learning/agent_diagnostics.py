"""Validate a user's agent, and turn a failure inside it into a message about their code."""

import dis
import inspect
import linecache
import re
from collections.abc import Iterator
from types import CodeType

import numpy as np
from numba.core.errors import NumbaError

from tabrl.agents.base import Agent, Conclusions
from tabrl.agents.types import Step
from tabrl.errors import InputError
from tabrl.model.input_conversion import to_float_array
from tabrl.runtime.bytecode_references import is_tabrl_code

# What compiling or running an agent's kernel can raise. Pass these to `translate_agent_error`.
AGENT_ERRORS = NumbaError, IndexError, NotImplementedError

# Patterns in Numba's error reports.
_ANSI_STYLE_PATTERN = r"\x1b\[\d+m"
_LOCATION_PATTERN = r'File "([^"]+)", line (\d+)'
_CAUSE_PATTERN = r"(?:>>> |Cannot unify|Can't unify|Invalid use of|TypeError:|Use of unsupp).*"
_ATTRIBUTE_ASSIGNMENT_PATTERN = r"setattr|No definition for lowering \S+ = "
_HINTS_BY_PATTERN = {
    _ATTRIBUTE_ASSIGNMENT_PATTERN: (
        "Compiled code cannot assign an attribute. Keep the number in an array made in `reset`, "
        "and assign to its element."
    ),
    r"Unknown attribute '\w+' of type Step": f"A step has: {', '.join(Step._fields)}.",
    r"Unknown attribute '\w+' of type array\(uint64, 1d, C\)": (
        "Draw with uniform(rng), below(count, rng) or normal(rng), from tabrl.agents."
    ),
    r"le\(int64, none\)": "`act` must return one of `self.task.pairs(state)`.",
    r"Unknown attribute '\w+' of type [\w#]+": (
        "Compiled code sees only methods, and attributes that `reset` or `__init__` set to "
        "numbers, NumPy arrays or other components."
    ),
    r"Untyped global name '\w+'|NameError: name '\w+' is not defined": (
        "A helper must be a method of the agent, or compiled with numba.njit."
    ),
}


def validate_methods(agent: Agent) -> None:
    agent_class = type(agent)
    for name in ("reset", "act", "observe"):
        if getattr(agent_class, name) is getattr(Agent, name):
            raise InputError(f"{agent_class.__name__} must define `{name}`.")


def validate_q_array(agent: Agent) -> None:
    """If the default `conclusions` will read an array `agent.q`, check its dtype and shape."""
    q = getattr(agent, "q", None)
    if not isinstance(q, np.ndarray) or type(agent).conclusions is not Agent.conclusions:
        return
    if q.dtype.kind != "f" or q.shape != (agent.task.n_pairs,):
        raise InputError(
            f"{type(agent).__name__}.q must be a float for each pair, as from "
            f"np.zeros(task.n_pairs), not {q.dtype} of shape {q.shape}."
        )


def get_validated_conclusions(agent: Agent) -> Conclusions:
    """`agent.conclusions()`, checked because kernels use the pairs as unchecked indices."""
    task = agent.task
    pairs, values, q = Conclusions(*agent.conclusions())
    pairs = np.asarray(pairs)
    values = to_float_array("An agent's values", values)
    if (
        not pairs.shape == values.shape == (task.n_states,)
        or pairs.dtype.kind not in "iu"
        or ((pairs < task.first[:-1]) | (pairs >= task.stop)).any()
        or (q is not None and np.shape(q) != (task.n_pairs,))
    ):
        raise InputError(
            f"{type(agent).__name__}.conclusions must give, for every state, one of "
            "`self.task.pairs(state)` and a value; and any q must have a number for each pair."
        )
    return Conclusions(pairs, values, q)


def translate_agent_error(error: Exception, agent: Agent) -> InputError:
    """Describe one of `AGENT_ERRORS`, with the user's source line if it can be found."""
    class_name = type(agent).__name__
    if isinstance(error, IndexError):
        return InputError(f"{class_name} used an index out of range: {error}.")
    report = re.sub(_ANSI_STYLE_PATTERN, "", str(error))
    cause = _find_hint(report) or _find_innermost_cause(report)
    location = next(_iterate_user_locations(report, type(agent)), None)
    if location is None:
        return InputError(f"Cannot compile {class_name}:\n{cause}")
    code, line_number = location
    source_line = linecache.getline(code.co_filename, line_number).strip()
    return InputError(
        f"Cannot compile {class_name}.{code.co_name}, at line {line_number} of "
        f"{code.co_filename}:\n    {source_line}\n{cause}"
    )


def _find_hint(report: str) -> str | None:
    for pattern, hint in _HINTS_BY_PATTERN.items():
        if match := re.search(pattern, report):
            quotes_a_name = "'" in match[0]
            return f"{match[0]}. {hint}" if quotes_a_name else hint
    return None


def _find_innermost_cause(report: str) -> str:
    """The outer messages of a report concern tabrl's own calls, so they are of no use."""
    causes: list[str] = re.findall(_CAUSE_PATTERN, report) or report.strip().splitlines()
    cause = re.sub(r"#\w+", "", causes[-1])  # the hash in the name of a component's type
    return cause.replace(">>> ", "Numba does not support ")


def _iterate_user_locations(report: str, agent_class: type) -> Iterator[tuple[CodeType, int]]:
    """Yield the user's methods and line numbers that may have caused `report`, best first."""
    user_codes = [
        method.__code__
        for _, method in inspect.getmembers(agent_class, inspect.isfunction)
        if not is_tabrl_code(method)
    ]
    for file_name, line_text in re.findall(_LOCATION_PATTERN, report):
        for code in user_codes:
            is_same_file = code.co_filename.endswith(file_name.lstrip("./"))
            if is_same_file and any(line == int(line_text) for _, _, line in code.co_lines()):
                yield code, int(line_text)
    if re.search(_ATTRIBUTE_ASSIGNMENT_PATTERN, report):  # Numba may report no location for it.
        for code in user_codes:
            if code.co_name not in ("act", "observe"):
                continue
            for instruction in dis.get_instructions(code):
                if instruction.opname == "STORE_ATTR" and instruction.positions:
                    yield code, instruction.positions.lineno or 0
