"""Components that are created from a name and hyperparameters."""

import inspect
import numbers
from typing import TYPE_CHECKING, Any, ClassVar, Generic, TypeVar

from tabrl.runtime.components import Component

if TYPE_CHECKING:
    _Accepted = TypeVar("_Accepted")
    _Converted = TypeVar("_Converted")

    class ConvertedField(Generic[_Accepted, _Converted]):
        """Tells a type checker that `__post_init__` converts a dataclass field to another type."""

        def __get__(self, instance: object, owner: type) -> _Converted: ...

        def __set__(self, instance: object, value: _Accepted) -> None: ...


class Configurable(Component):
    """A component whose constructor arguments are its hyperparameters. `str` gives its spec."""

    name: ClassVar[str]

    def _get_spec_name(self) -> str:
        """A subclass does not inherit `name`, since that name would create the base class."""
        return str(vars(type(self)).get("name", type(self).__name__))

    def _get_hyperparameters(self) -> dict[str, Any]:
        parameters = inspect.signature(type(self)).parameters
        return {name: getattr(self, name) for name in parameters if hasattr(self, name)}

    def __str__(self) -> str:
        hyperparameters = self._get_hyperparameters()
        arguments = ", ".join(
            f"{name}={_format_value(value)}" for name, value in hyperparameters.items()
        )
        return f"{self._get_spec_name()}({arguments})" if arguments else self._get_spec_name()


def _format_value(value: object) -> str:
    """Other types are shown by name, since their `str` may contain an address."""
    is_printable = isinstance(value, numbers.Number | str | Configurable | None)
    return str(value) if is_printable else type(value).__name__
