"""A fact that is worked out when it is first asked for."""

from functools import cached_property
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    lazy = cached_property
else:

    class lazy(cached_property):
        """Python 3.11 takes a lock for each first use, which costs more than most facts do."""

        def __get__(self, instance: Any, owner: Any = None) -> Any:
            if instance is None:
                return self
            # Asking for `__dict__` would slow down each of the instance's attributes.
            setattr(instance, self.attrname, value := self.func(instance))
            return value
