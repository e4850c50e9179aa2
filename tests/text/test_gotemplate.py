import pytest
import yaml

from tests.lab.tools import lay_out, run
from updatebot.helm.evaluation import as_helm_reads
from updatebot.helm.layers import Layers
from updatebot.support.errors import Unreadable
from updatebot.text.file import File
from updatebot.text.gotemplate.render import Renderer
from updatebot.text.traced import Text
from updatebot.text.yaml import load

VALUES = "{a: {b: 1.2.3}, list: [x, z], number: 1.10, nope: false, empty: '', text: '1.10', large: 2500000, old: no}"
TEMPLATES = [
    '{{ range list "istioCNI" "HTTPServer" "a-b_c d" "a--b" "_a" "Ab-Cd" "ABc" "a_B" "AB-c" "aBCdE" "" }}'
    "{{ kebabcase . }},{{ snakecase . }};{{ end }}",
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
    '{{ $d := dict "a" 1 }}{{ $same := $d }}{{ $_ := set $d "b" 2 }}{{ $_ := unset $d "a" }}{{ toJson $same }}',
    '{{ $copy := deepCopy .Values.a }}{{ $_ := set .Values.a "c" 1 }}{{ toJson $copy }} {{ toJson .Values.a }}',
    '{{ $d := dict "a" "" "b" false "c" 1 "m" (dict "x" 1) "l" (list 1) "z" 0 }}'
    '{{ $_ := mustMerge $d (dict "a" "s" "b" true "c" 2 "m" (dict "x" 2 "y" 3) "l" (list 2) "z" 5 "e" "") }}'
    "{{ toJson $d }}",
    '{{ $d := dict "a" "s" "b" true "m" (dict "x" 1 "y" 1) "l" (list 1) "n" 1 }}'
    '{{ $_ := mergeOverwrite $d (dict "a" "" "b" false "m" (dict "x" 2) "l" (list) "n" nil) }}{{ toJson $d }}',
    '{{ define "m" }}{{ $_ := merge . (pick .root "Values") }}{{ .Values.a.b }}{{ end }}'
    '{{ include "m" (dict "root" $) }}',
    '{{ kindIs "map" .Values.a }} {{ kindOf .Values.list }} {{ kindIs "invalid" .Values.none }} {{ kindOf 1 }}'
    ' {{ typeIs "string" .Values.text }} {{ kindOf .Values.number }} {{ typeOf .Values.list }} {{ kindOf true }}',
    '[{{ .Values.none }}] [{{ .Values.none | quote }}] {{ (.Values.none).x | default "d" }}'
    ' {{ eq .Values.none "x" }} {{ ne .Values.a nil }} {{ if .Values.none }}a{{ else }}b{{ end }}'
    " {{ range .Values.none }}a{{ end }} {{ empty .Values.none }}",
    '{{ tuple 1 "a" 1 | uniq | toJson }} {{ without (list 1 2 3) 2 | reverse | toJson }}'
    " {{ rest .Values.list | toJson }}"
    ' {{ initial .Values.list | toJson }} {{ prepend .Values.list "a" | toJson }} {{ slice (until 5) 1 3 | toJson }}'
    ' {{ untilStep 1 6 2 | toJson }} {{ has "x" .Values.list }} {{ deepEqual .Values.a (dict "b" "1.2.3") }}',
    '{{ (split "." .Values.a.b)._1 }} {{ splitList "." "a..b" | toJson }} {{ substr 1 3 "abcd" }} {{ repeat 2 "ab" }}'
    ' {{ title "a b-c" }} {{ nospace "a b" }} {{ cat "a" 1 }} {{ print 1 2 "a" 3 }} {{ printf "%02d" 7 }}'
    ' {{ "aGk=" | b64dec }}',
    '{{ regexReplaceAll "^v([0-9])" "v1.2" "${1}0" }} {{ regexReplaceAllLiteral "a+" "baab" "$1" }}'
    ' {{ regexFind "[0-9]+" "é12b3" }} {{ regexFindAll "[0-9]" "1a2b3" 2 | toJson }}'
    ' {{ regexReplaceAll "(a)" "a" "$1x" }}.',
    '{{ base "a/b.c" }} {{ dir "a/b.c" }} {{ dir "a" }} {{ ext "a/b.tar.gz" }} {{ clean "a/../b/" }}',
    '{{ div 7 2 }} {{ div -7 2 }} {{ mod -7 2 }} {{ max 1 3 }} {{ min 2 1 }} {{ add1 1 }} {{ mul 2 3 4 }} {{ int "x" }}'
    ' {{ atoi "12" }} {{ int64 .Values.number }} {{ (semver "v1.22.3").Minor }} {{ all 1 0 }} {{ any 1 0 }}'
    " {{ range 2 }}{{ . }}{{ end }}",
    '{{ dict "l" (list 1 (dict "a" "b" "c" (list "d"))) "n" "1.10" "t" "yes" "u" "https://a.example/b" "v" "1.2.3"'
    ' "e" (dict) "z" nil | toYaml | quote }} {{ fromYamlArray "[a, 1]" | toJson }}',
    "{{ .Values.large }} {{ toYaml .Values.large }} {{ int .Values.large }} {{ if .Values.old }}a{{ else }}b{{ end }}",
]


def render(source, values=VALUES):
    (document,) = load("values", values.encode())
    dot = {"Values": as_helm_reads(document, dict)}
    return Renderer(missing_is_nil=True).render(Text.of(File("t", source.encode())), dot)


@pytest.mark.parametrize("source", TEMPLATES)
def test_output_is_that_of_go(helm, tmp_path, source):
    files = {
        "Chart.yaml": "{apiVersion: v2, name: t, version: 1.0.0}",
        "values.yaml": VALUES,
        "templates/a.yaml": f"out: |-\n  {source}",
    }
    expected = yaml.safe_load(run(helm, "template", lay_out(tmp_path / "t", files)).stdout)["out"]
    assert render(source).value == expected


def test_a_value_keeps_its_place_through_functions():
    version = render('{{ $v := printf "%s" (.Values | get "a.b" "0") }}{{ toYaml (dict "v" $v) | nindent 2 | trim }}')
    span = version.slice(3, 8).span()
    assert span.file == "values"
    assert VALUES[span.start : span.end] == "1.2.3"


@pytest.mark.parametrize("action", ['exec "touch" (list "x")', 'requiredEnv "HOME"', "len 3", "uuidv4 | upper"])
def test_what_needs_the_outside_world_is_unknown(action):
    assert render("{{ " + action + " }}").unknown


def test_a_function_that_we_lack_is_named():
    assert render("{{ camelcase .Values.a.b | upper }}").unknown == "the function camelcase"


def test_a_template_changes_only_its_own_copy_of_the_values():
    (values,) = load("values", b"{a: &shared {b: 1}, c: *shared}")
    source = Text('{{ $_ := set .a "b" 2 }}{{ .a.b }} {{ .c.b }}')
    assert Renderer().render(source, values).value == "2 1"
    assert values["a"]["b"].value == "1"


@pytest.mark.parametrize(
    "source",
    [
        '{{ $v := 1 }}{{ if env "X" }}{{ $v = 2 }}{{ end }}a: {{ $v }}',
        '{{ $on := false }}{{ if env "X" }}{{ $on = true }}{{ end }}{{ if $on }}a: 1{{ end }}',
        '{{ $v := dict }}{{ if env "X" }}{{ $_ := set $v "a" 1 }}{{ end }}{{ toYaml $v }}',
        '{{ $v := dict "a" 1 }}{{ $_ := merge $v (exec "x" | fromYaml) }}{{ toYaml $v }}',
        '{{ $v := dict }}{{ $_ := set $v "a" (env "X") }}{{ toYaml $v }}',
        '{{ if eq (env "X" | default "a") "b" }}a: 1{{ else }}a: 2{{ end }}',
        'a: {{ env "X" | default "a" | upper }}',
        '{{ exec "x" | default (dict "a" 1) | toYaml }}',
    ],
)
def test_what_an_unknown_may_have_changed_is_never_certain(source):
    layers = Layers()
    layers.add_text("values", render(source))
    assert layers.result().doubts


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("a\n{{ if 1 }}", "t:2: invalid template: this if has no end"),
        ('a\n\n{{ "x }}', "t:3: invalid template: unexpected"),
        ('{{ define "a" }}{{ include "a" . }}{{ end }}{{ include "a" . }}', "levels deep"),
        ("{{ $l := list 1 2 3 4 5 6 7 8 9 }}" + "{{ range $l }}" * 9 + "{{ end }}" * 9, "steps"),
        ('{{ $s := "aa" }}' + "{{ $s = print $s $s }}" * 40, "MiB of text"),
        ("{{ $s := list 1 }}" + "{{ $s = list $s $s }}" * 40 + "{{ toYaml $s }}", "MiB of text"),
        ('{{ $m := dict }}{{ $_ := set $m "m" $m }}{{ deepCopy $m }}', "MiB of text"),
        ("{{ end }}", "closes nothing"),
        ("{{ " + "(" * 500 + " }}", "nested too deeply"),
    ],
    ids=range(9),
)
def test_a_bad_template_names_its_line_and_cause(source, cause):
    with pytest.raises(Unreadable, match=cause):
        render(source)
