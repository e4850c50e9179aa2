"""What the architecture promises and import-linter cannot see."""

import ast
from collections import Counter
from string import Formatter

import pytest

from tests.lab.tools import ROOT
from updatebot.model.findings import FindingCode
from updatebot.model.holds import HoldCode
from updatebot.model.skips import CannotTell, NotOurs

PACKAGE = ROOT / "updatebot"
MODULES = {path.relative_to(PACKAGE): ast.parse(path.read_text()) for path in PACKAGE.rglob("*.py")}
WORDS = {
    **{f"{type(code).__name__}.{code.name}": code.value for code in (*NotOurs, *CannotTell)},
    **{f"{type(code).__name__}.{code.name}": code.words for code in (*HoldCode, *FindingCode)},
}


def test_the_root_has_no_module_of_its_own():
    assert {path.name for path in PACKAGE.glob("*.py")} == {"__init__.py", "__main__.py"}


def test_an_init_file_has_only_its_docstring():
    inits = {path: tree for path, tree in MODULES.items() if path.name == "__init__.py" and path.parent.name}
    assert [path for path, tree in inits.items() if len(tree.body) != 1 or not ast.get_docstring(tree)] == []


def test_no_two_public_classes_share_a_name():
    classes = (node.name for tree in MODULES.values() for node in tree.body if isinstance(node, ast.ClassDef))
    counts = Counter(name for name in classes if not name.startswith("_"))
    assert [name for name, count in counts.items() if count > 1] == []


def calls_with_a_code():
    """Each `Skip`, `Hold` and `Finding` that is made with its code spelt out: the code, and the names of its facts."""
    calls = (node for tree in MODULES.values() for node in ast.walk(tree) if isinstance(node, ast.Call))
    for call in calls:
        maker = ast.unparse(call.func)
        if maker.removesuffix(".of") in ("Skip", "Hold", "Finding") and call.args:
            facts = {keyword.arg for keyword in call.keywords} if maker.endswith(".of") else set()
            spelt = (ast.unparse(node) for node in ast.walk(call.args[0]))
            yield from ((code, facts) for code in spelt if code in WORDS)


@pytest.mark.parametrize(
    ("code", "facts"), list(calls_with_a_code()), ids=lambda each: each if isinstance(each, str) else ""
)
def test_a_code_is_given_just_the_facts_that_its_words_name(code, facts):
    assert {name for _, name, _, _ in Formatter().parse(WORDS[code]) if name} == facts


def test_each_code_is_used():
    used = {
        ast.unparse(node) for tree in MODULES.values() for node in ast.walk(tree) if isinstance(node, ast.Attribute)
    }
    assert WORDS.keys() - used == set()
