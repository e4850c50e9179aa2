"""What a forge's refusal is raised as."""

from __future__ import annotations

from updatebot.support.errors import UpdatebotError


class ForgeError(UpdatebotError):
    """`said` is the forge's own explanation, if it gave one."""

    def __init__(self, message: str, status: int = 0, said: str = "") -> None:
        super().__init__(message)
        self.status = status
        self.said = said or message


class RateLimited(UpdatebotError):
    """Waiting would take too long. The run ends for this repository, and the next one resumes."""
