"""Fields that several forms share. Without an example, `/docs` would fill a text with the word "string"."""

from typing import Annotated

from fastapi import File, Form

Name = Annotated[str, Form(examples=[""])]
Label = Annotated[str | None, Form(examples=[""])]
Images = Annotated[list[bytes], File(description="Captures of one finger. Repeat the field for each.")]
