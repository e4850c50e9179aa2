"""Go templates, evaluated on traced text. Nothing is run: what needs the outside world comes out as unknown."""

from updatebot.documents.gotemplate.coverage import Coverage
from updatebot.documents.gotemplate.render import Renderer
from updatebot.documents.gotemplate.values import Function, Lenient, Value, as_text, is_unknown, string

__all__ = ["Coverage", "Function", "Lenient", "Renderer", "Value", "as_text", "is_unknown", "string"]
