import pytest
import yaml

from tests.lab.tools import lay_out, run
from updatebot.support.errors import Unreadable
from updatebot.text.file import File
from updatebot.text.gotemplate.render import Renderer
from updatebot.text.traced import Text
from updatebot.text.yaml import load

VALUES = "{a: {b: 1.2.3}, list: [x, z], number: 1.10, nope: false, empty: '', text: '1.10'}"
TEMPLATES = [
    '{{ "}}" }} {{ `{{ raw }}` }} {{/* }} " */}}a {{- /* c */ -}} b {{ "q\\"q" }} {{ -3 }}',
    "{{ .Values.number }} {{ .Values.text | quote }} {{ (.Values.a).b }} {{ index .Values.list 1 }}",
    "{{ $v := 1 }}{{ if .Values.nope }}a{{ else if .Values.empty }}b{{ else }}{{ $v = 2 }}{{ end }}{{ $v }}",
    "{{ range $i, $e := .Values.list }}{{ if eq $i 1 }}{{ break }}{{ end }}{{ $i }}{{ $e }}{{ $.Values.a.b }}{{ end }}",
    "{{ range $k, $v := .Values.a }}{{ $k }}={{ $v }}{{ else }}none{{ end }}"
    " {{ with .Values.empty }}x{{ else }}y{{ end }}",
    '{{ define "n" }}<{{ . }}>{{ end }}{{ include "n" .Values.a.b | upper }}{{ template "n" 2 }}',
    '{{ printf "%s-%v-%q%%" "a" 2 "c" }} {{ .Values.empty | default "d" }} {{ coalesce "" "e" }}'
    " {{ ternary 1 2 false }}",
    '{{ dig "a" "c" "f" .Values.AsMap }} {{ trimPrefix "v" "v1" }}'
    ' {{ replace "." "_" .Values.a.b }} {{ join "," .Values.list }}',
    '{{ and 1 0 }} {{ or 0 "x" }} {{ not .Values.nope }} {{ hasKey .Values.a "b" }} {{ add 1 2 }}'
    ' {{ tpl "{{ .Values.a.b }}" . }}',
    '{{ pluck "b" .Values.a (dict) | first }} {{ values .Values.a | last }} {{ pick .Values.a "b" "c" | len }}'
    ' {{ omit .Values.a "b" | len }}'
    ' {{ append (concat .Values.list (list "" "a")) "b" | compact | sortAlpha | join "" }}',
    '{{ trimAll "vx" "vx1v" }} [{{ trimAll "v" "vv" }}] {{ trunc 2 "abc" }} {{ trunc 9 "abc" }} {{ trunc -2 "abc" }}'
    ' {{ regexMatch "^p.*d" "prod-eu" }}',
]


def render(source, values=VALUES):
    (document,) = load("values", values.encode())
    return Renderer().render(Text.of(File("t", source.encode())), {"Values": document})


@pytest.mark.parametrize("source", TEMPLATES)
def test_output_is_that_of_go(helm, tmp_path, source):
    files = {
        "Chart.yaml": "{apiVersion: v2, name: t, version: 1.0.0}",
        "values.yaml": VALUES,
        "templates/a.yaml": f"out: |-\n  {source}",
    }
    expected = yaml.safe_load(run(helm, "template", lay_out(tmp_path / "t", files)).stdout)["out"]
    assert render(source.replace(".AsMap", "")).value == expected


def test_a_value_keeps_its_place_through_functions():
    version = render('{{ $v := printf "%s" (.Values | get "a.b" "0") }}{{ toYaml (dict "v" $v) | nindent 2 | trim }}')
    span = version.slice(6, 11).span()
    assert span.file == "values"
    assert VALUES[span.start : span.end] == "1.2.3"


@pytest.mark.parametrize(
    "action", ['exec "touch" (list "x")', 'requiredEnv "HOME"', ".Values.missing | upper", "len 3"]
)
def test_what_needs_the_outside_world_is_unknown(action):
    assert render("{{ " + action + " }}").unknown


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("a\n{{ if 1 }}", "t:2: invalid template: this if has no end"),
        ('a\n\n{{ "x }}', "t:3: invalid template: unexpected"),
        ('{{ define "a" }}{{ include "a" . }}{{ end }}{{ include "a" . }}', "levels deep"),
        ("{{ $l := list 1 2 3 4 5 6 7 8 9 }}" + "{{ range $l }}" * 9 + "{{ end }}" * 9, "steps"),
        ('{{ $s := "aa" }}' + "{{ $s = print $s $s }}" * 40, "MiB of text"),
        ("{{ $s := list 1 }}" + "{{ $s = list $s $s }}" * 40 + "{{ toYaml $s }}", "MiB of text"),
        ("{{ end }}", "closes nothing"),
        ("{{ " + "(" * 500 + " }}", "nested too deeply"),
    ],
    ids=range(8),
)
def test_a_bad_template_names_its_line_and_cause(source, cause):
    with pytest.raises(Unreadable, match=cause):
        render(source)
