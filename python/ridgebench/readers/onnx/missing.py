"""What only the user can say of a model, gathered so that one message asks for all of it."""

from ridgebench._core import InputError
from ridgebench.readers.choices import dim_option
from ridgebench.readers.onnx.nodes import Tensor


class Missing:
    def __init__(self) -> None:
        self._meanings: dict[str, str] = {}  # By the name that --dim takes.
        self._sizes = False

    def __bool__(self) -> bool:
        return bool(self._meanings)

    def ask_size(self, name: str, meaning: str) -> None:
        """For a size of the model's inputs."""
        self._meanings[name], self._sizes = meaning, True

    def ask(self, name: str, meaning: str, value: Tensor | None) -> None:
        """For a value. Unless it is an input, it may follow from sizes that are missing."""
        if not self._sizes or (value and value.input_name):
            self._meanings.setdefault(name, meaning)

    def check(self) -> None:
        if self._meanings:
            options = " ".join(map(dim_option, self._meanings))
            lines = "".join(f"\n  {name}: {meaning}" for name, meaning in self._meanings.items())
            raise InputError(f"the file leaves sizes open; give {options}{lines}")
