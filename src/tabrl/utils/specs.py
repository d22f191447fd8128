"""Parse specs: names with arguments, such as `q-learning(learning_rate=linear(1, 0.1, 1e4))`."""

import ast
import inspect
import re
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple, TypeVar

from tabrl.errors import InputError, create_unknown_name_error

Product = TypeVar("Product")

_KEYWORD_VALUES = {"true": True, "false": False, "yes": True, "no": False, "none": None}
# Strings are matched so that they can be skipped. A number such as 1e-3 starts with no letter.
_STRING_OR_HYPHENATED_NAME = re.compile(r"""'[^']*'|"[^"]*"|\b[a-zA-Z]\w*(?:-\w+)+""")


class Spec(NamedTuple):
    """The parsed form of `name(*arguments, **settings)`."""

    name: str
    arguments: tuple[Any, ...] = ()
    settings: Mapping[str, Any] = {}

    def __str__(self) -> str:
        items = [_format_value(value) for value in self.arguments]
        items += [f"{key}={_format_value(value)}" for key, value in self.settings.items()]
        return f"{self.name}({', '.join(items)})" if items else self.name


def _format_value(value: Any) -> str:
    if isinstance(value, list):
        return f"[{', '.join(map(_format_value, value))}]"
    return str(value) if isinstance(value, Spec) else repr(value)


def parse_spec(text: str) -> Any:
    """Parse a number, string, list or `Spec`. The text is never evaluated."""
    expression = _STRING_OR_HYPHENATED_NAME.sub(_replace_hyphens, text.strip())
    try:
        return _convert_node(ast.parse(expression, mode="eval").body)
    except (SyntaxError, ValueError, TypeError, RecursionError, MemoryError):
        raise InputError(
            f"Cannot read {text!r}. Write a number, a name, or name(value, setting=value)."
        ) from None


def _replace_hyphens(match: re.Match[str]) -> str:
    is_string = match[0][0] in "'\""
    return match[0] if is_string else match[0].replace("-", "_")


def _convert_node(node: ast.expr) -> Any:
    if isinstance(node, ast.Name):
        return _KEYWORD_VALUES.get(node.id.lower(), Spec(node.id.replace("_", "-")))
    if isinstance(node, ast.Call) and isinstance(node.func, ast.Name):
        arguments = tuple(map(_convert_node, node.args))
        settings = {str(keyword.arg): _convert_node(keyword.value) for keyword in node.keywords}
        return Spec(node.func.id.replace("_", "-"), arguments, settings)
    if isinstance(node, ast.List | ast.Tuple):
        return [_convert_node(item) for item in node.elts]
    return ast.literal_eval(node)


def unwrap_bare_name(value: Any) -> Any:
    """Convert a `Spec` without arguments to its name. Return any other value unchanged."""
    return value.name if isinstance(value, Spec) and value == Spec(value.name) else value


def create_from_spec(
    kind: str, spec: Any, factories: Mapping[str, Callable[..., Product]], /, **settings: Any
) -> Product:
    """Call the factory that `spec`, a string or a `Spec`, names. `settings` override its own."""
    parsed = parse_spec(spec) if isinstance(spec, str) else spec
    if not isinstance(parsed, Spec):
        raise create_unknown_name_error(kind, spec, factories)
    if parsed.name not in factories:
        raise create_unknown_name_error(kind, parsed.name, factories)
    settings = {**parsed.settings, **settings}
    return call_factory(parsed.name, factories[parsed.name], *parsed.arguments, **settings)


def call_factory(
    name: str, factory: Callable[..., Product], /, *arguments: Any, **settings: Any
) -> Product:
    """Call `factory`. Raise InputError if the arguments do not match its signature."""
    signature = inspect.signature(factory)
    parameters = signature.parameters
    if not any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters.values()):
        for setting in settings:
            if setting not in parameters:
                raise create_unknown_name_error(f"setting of {name}:", setting, parameters)
    try:
        signature.bind(*arguments, **settings)
    except TypeError as error:
        raise InputError(f"{name}({', '.join(parameters)}): {error}.") from None
    settings = {key: unwrap_bare_name(value) for key, value in settings.items()}
    return factory(*map(unwrap_bare_name, arguments), **settings)
