"""The one comment that we keep on a person's pull request."""

from __future__ import annotations

from updatebot.forges.protocol import Comment, PullRequest, RepositoryClient
from updatebot.stored import review_comment


class KeptComment:
    """Making one raises `LaterFormat`."""

    def __init__(self, forge: RepositoryClient, request: PullRequest) -> None:
        self._forge = forge
        self._request = request
        self._found = self._find()
        self.exists = bool(self._found)
        self.mark = review_comment.read(self._found[0].body) if self._found else None

    def _find(self) -> list[Comment]:
        """The oldest first."""
        return sorted(each for each in self._forge.comments(self._request) if review_comment.is_a_review(each.body))

    def write(self, text: str) -> None:
        self._found = self._find()  # Another run may have been quicker.
        if not self._found:
            self._forge.comment(self._request, text)
            self._found = self._find()
            self.delete_duplicates()
        elif self._found[0].body.replace("\r\n", "\n").strip() != text:
            self._forge.edit_comment(self._request, self._found[0].number, text)

    def delete_duplicates(self) -> None:
        """Two runs at once can each make one."""
        for each in reversed(self._found[1:]):
            self._forge.delete_comment(self._request, each.number)
