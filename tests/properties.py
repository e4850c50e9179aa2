"""What must hold for our own parsers on any bytes. The fuzzer and the seeded tests both call these."""

import contextlib

from markdown_it import MarkdownIt

from updatebot.review.notes.sections import sections
from updatebot.scan.scanner import scan
from updatebot.sources.helm_index.index import Index
from updatebot.sources.helm_index.parsing import NotAnIndex
from updatebot.stored import marker
from updatebot.support import markdown
from updatebot.support.errors import Unreadable
from updatebot.text.file import File
from updatebot.text.gotemplate.coverage import Coverage
from updatebot.text.gotemplate.render import Renderer
from updatebot.text.gotemplate.values import Lenient
from updatebot.text.traced import Text
from updatebot.text.tree import Tree
from updatebot.versioning.helm.moving import moved, widened
from updatebot.versioning.helm.parsing import parse_version
from updatebot.versioning.helm.ranges import parse_range


class OneFile(Tree):
    def __init__(self, path, data):
        self.files = {path: None}
        self.links = {}
        self._data = data

    def read(self, path):
        return self._data


def ranges(data):
    text, _, version = data.decode(errors="replace").partition("\n")
    old = parse_range(text)
    target = parse_version(version)
    if old and target and not old.admits(target):
        assert all(new is None or new.admits(target) for new in (moved(old, target), widened(old, target)))


def templates(data):
    with contextlib.suppress(Unreadable):
        file = File("t", data)
        coverage = Coverage()
        dot = Lenient(Values={"a": {"b": Text("1.0.0")}, "list": [Text("x"), None]})
        text = Renderer(coverage=coverage).render(Text.of(file), dot)
        assert all(run.at + run.length <= len(text.value) for run in text.runs)
        for _ in coverage.detours():
            Renderer(coverage=coverage).render(Text.of(file), dot)


def index(data):
    def versions(*, cut):
        found = Index(lambda offset, length: data[offset : offset + length], len(data), cut=cut)
        found.read(["web"])
        return found.versions("web")

    with contextlib.suppress(NotAnIndex):  # The cut need not notice damage to what it passes over.
        assert versions(cut=True) == versions(cut=False)


def _spans_spell_their_versions(path, data):
    for pin in scan(OneFile(path, data)).pins:
        assert pin.skip or pin.prefix + File(path, data).content[pin.span.start : pin.span.end] == pin.version


def markers(data):
    """The marker in a pull request, and `# updatebot:` comments."""
    _spans_spell_their_versions("a.yaml", data)
    with contextlib.suppress(marker.LaterFormat):
        marker.read(data.decode(errors="replace"))


def manifests(data):
    for path in ("kustomization.yaml", "helmfile.yaml.gotmpl", "Chart.yaml"):
        _spans_spell_their_versions(path, data)


def terraform(data):
    _spans_spell_their_versions("main.tf", data)


def changelogs(data):
    text = data.decode(errors="replace")
    for each in (text, *(section.text for section in sections(text, "web"))):
        body = "\n\n".join([*markdown.fit([markdown.collapsed("Notes", markdown.quoted(each))], 300), "# End"])
        html = MarkdownIt().render(body)
        assert html.endswith("<h1>End</h1>\n")
        assert "<img" not in html
        assert "<script" not in html


# Each with inputs to start from.
PROPERTIES = {
    ranges: [b">=1.2.0 <2.0.0 || ~3.1.x\n4.0.0", b"1.2 - 1.4, !=1.3\n2.0.0-rc.1", b"^0.2.3-0\nv1.0.0+b"],
    templates: [
        b'{{- $v := .Values | get "a.b" "1" }}{{ if eq $v "x" }}a{{ else }}version: {{ $v | quote }}{{ end -}}',
        b'{{ define "n" }}{{ . }}{{ end }}{{ range $i, $e := .Values.list }}'
        b'{{ include "n" (dict "a" $e | toYaml) }}{{ end }}',
    ],
    index: [
        b"apiVersion: v1\nentries:\n  db:\n  - name: db\n    version: 2.0.0\n  web:\n  - description: 'a\n      b'\n"
        b"    name: web\n    urls:\n    - a.tgz\n    version: 1.0.0\n  - name: web\n"
        b'    version: "1.1.0"\ngenerated: x\n'
    ],
    markers: [
        b'# updatebot: chart=web registry=https://a.invalid\nversion: "1.0.0"\nb: ^1.2 # updatebot: ignore\n',
        b"A=v1.0.0 # renovate: datasource=helm depName=web registryUrl=oci://a.invalid/b\n"
        b"<!-- updatebot:1 eNqrrgUAAXUA+Q== -->",
    ],
    manifests: [
        b"repositories: [{name: m, url: 'https://a.invalid'}]\nvalues: [{v: &v 1.0.0}]\n---\nreleases:\n"
        b"- name: a\n  chart: m/web\n  version: {{ .Values.v }}\n  inherit: [{template: t}]\n",
        b"apiVersion: argoproj.io/v1alpha1\nkind: ApplicationSet\nspec:\n"
        b"  generators: [{list: {elements: [{v: 1.0.0}]}}]\n"
        b"  template: {spec: {source: {repoURL: a.invalid/b, chart: web, targetRevision: '{{v}}'}}}\n",
        b"apiVersion: source.toolkit.fluxcd.io/v1\nkind: OCIRepository\nmetadata: {name: a}\nspec:\n"
        b"  url: oci://a.invalid/web\n  ref:\n    tag: ${V:=1.0.0}\n"
        b"helmCharts: [{name: a, repo: 'oci://a/b', version: 1.0.0}]\n",
    ],
    terraform: [
        b'resource "helm_release" "a" {\n  for_each = toset(["web"])\n  repository = "https://a.invalid"\n'
        b'  chart = each.key\n  version = try(local.v[terraform.workspace], "v${var.v}")\n'
        b"  values = [<<-E\n    a: %{ if 1 < 2 ~}${[for x in [1] : x][0]}%{ endif }\n  E\n  ]\n}\n"
        b'locals {\n  v = merge({ a = "1.0.0" }, null)\n}\nvariable "v" {\n  default = "1.0.0"\n}\n'
    ],
    changelogs: [b"# Log\n## [1.2.0] - 2025-01-01\n- a <b>\n  ```sh\n  # x\n  ```\n> ![i](u)\n\n1.1.0\n---\n~~~\n"],
}
