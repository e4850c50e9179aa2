"""The labels that show a pull request's verdict. People filter by them, and a run goes by them too."""

from __future__ import annotations

from updatebot.model.reviews import Verdict

VERDICT_LABELS: dict[Verdict, str] = {"breaks": "upgrade: breaks", "look": "upgrade: look", "clear": "upgrade: clear"}
