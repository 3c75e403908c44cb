"""What every command's settings have in common."""

from collections.abc import Mapping
from typing import Any, Self

from pydantic import (
    BaseModel,
    ConfigDict,
    ValidationError,
)

from dla_store.errors import InputError, suggestion
from dla_store.settings.kinds import option
from dla_store.urls import redacted


class Settings(BaseModel):
    """Rejects what it does not know, with a message meant for users."""

    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True, allow_inf_nan=False)

    @classmethod
    def parse(cls, values: Mapping[str, Any], base: str = "") -> Self:
        """Check the values. Relative paths start from `base`, and None means "not given"."""
        given = {str(k).replace("-", "_"): v for k, v in values.items() if v is not None}
        for key in given.keys() - cls.model_fields.keys():
            raise InputError(f"There is no setting {key!r}.{suggestion(key, cls.model_fields)}")
        try:
            return cls.model_validate(given, context={"base": base})
        except ValidationError as error:
            first = error.errors()[0]
            cause = first["msg"].removeprefix("Value error, ")
            if first["type"] == "string_pattern_mismatch":
                cause = "see --help for its form"
            if first["loc"]:
                cause = f"{option(str(first['loc'][0]))} cannot be {first['input']!r}: {cause}"
            raise InputError(redacted(f"{cause}.")) from None

    def pick(self, *names: str) -> dict[str, Any]:
        """Some settings, as JSON holds them."""
        return self.model_dump(mode="json", include=set(names))
