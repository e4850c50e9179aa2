"""What we say a cluster will refuse, beside what a real API server makes of `helm upgrade`.

The table is also checked alone, with no server.
"""

import json
from typing import NamedTuple

import pytest
import yaml

from tests.lab.tools import lay_out
from updatebot.helm.crd_schemas import CrdSchemas
from updatebot.helm.fields import RenderedId
from updatebot.helm.manifest import Manifests
from updatebot.kubernetes.immutable import refusals
from updatebot.kubernetes.served import not_served, served
from updatebot.review.custom_resources import Installed, by_kind, check_resources
from updatebot.review.field_faults import type_faults
from updatebot.support.data import with_value, without

CONTAINERS = "containers: [{name: a, image: 'a:1', ports: [{containerPort: 80}]}]"
POD = f"{{metadata: {{labels: {{app: a, more: b}}}}, spec: {{{CONTAINERS}}}}}"
WORKLOAD = f"selector: {{matchLabels: {{app: a}}}}, template: {POD}"
CLAIM = "{accessModes: [ReadWriteOnce], storageClassName: fast, resources: {requests: {storage: 2Gi}}}"
OBJECTS = {
    "Deployment": f"apiVersion: apps/v1, spec: {{replicas: 1, {WORKLOAD}}}",
    "DaemonSet": f"apiVersion: apps/v1, spec: {{{WORKLOAD}}}",
    "StatefulSet": (
        f"apiVersion: apps/v1, spec: {{serviceName: a, {WORKLOAD}, "
        f"volumeClaimTemplates: [{{metadata: {{name: data}}, spec: {CLAIM}}}]}}"
    ),
    "Job": f"apiVersion: batch/v1, spec: {{template: {POD.replace('spec: {', 'spec: {restartPolicy: Never, ')}}}",
    "Service": "apiVersion: v1, spec: {ports: [{name: a, port: 80}]}",
    "PersistentVolumeClaim": f"apiVersion: v1, spec: {CLAIM}",
    "PersistentVolume": (
        "apiVersion: v1, spec: {accessModes: [ReadWriteOnce], capacity: {storage: 1Gi}, hostPath: {path: /a}}"
    ),
    "StorageClass": "apiVersion: storage.k8s.io/v1, provisioner: a.invalid/a",
    "CSIDriver": "apiVersion: storage.k8s.io/v1, spec: {podInfoOnMount: false}",
    "RoleBinding": "apiVersion: rbac.authorization.k8s.io/v1, roleRef: {kind: Role, name: a}",
    "PriorityClass": "apiVersion: scheduling.k8s.io/v1, value: 1",
    "IngressClass": "apiVersion: networking.k8s.io/v1, spec: {controller: a.invalid/a}",
    "RuntimeClass": "apiVersion: node.k8s.io/v1, handler: a",
    "PodDisruptionBudget": "apiVersion: policy/v1, spec: {maxUnavailable: 1, selector: {matchLabels: {app: a}}}",
    "Secret": "apiVersion: v1, data: {a: Yg==}",
    "ConfigMap": "apiVersion: v1, data: {a: b}",
}
GONE = object()
TEMPLATE = "spec.volumeClaimTemplates.0"
CONTAINER = "spec.template.spec.containers.0"


class Change(NamedTuple):
    kind: str
    path: str
    value: object
    refused: bool
    both_have: dict | None = None

    def objects(self, name):
        before = yaml.safe_load(f"{{kind: {self.kind}, metadata: {{name: {name}}}, {OBJECTS[self.kind]}}}")
        for path, value in (self.both_have or {}).items():
            before = changed(before, path, value)
        return before, changed(before, self.path, self.value)


def changed(item, path, value):
    keys = tuple(int(key) if key.isdigit() else key for key in path.split("."))
    return without(item, [keys]) if value is GONE else with_value(item, keys, value)


CHANGES = [
    Change("Deployment", "spec.selector.matchLabels.more", "b", True),
    Change("Deployment", "spec.selector.matchExpressions", [], False),
    Change("Deployment", f"{CONTAINER}.image", "a:2", False),
    Change("DaemonSet", "spec.selector.matchLabels.more", "b", True),
    Change("StatefulSet", "spec.serviceName", "b", True),
    Change("StatefulSet", "spec.podManagementPolicy", "OrderedReady", False),
    Change("StatefulSet", "spec.podManagementPolicy", "Parallel", True),
    Change("StatefulSet", "spec.revisionHistoryLimit", 3, False),
    Change("StatefulSet", "spec.minReadySeconds", 3, False),
    Change("StatefulSet", f"{TEMPLATE}.metadata.labels", {}, False),
    Change("StatefulSet", f"{TEMPLATE}.metadata.annotations", None, False),
    Change("StatefulSet", f"{TEMPLATE}.metadata.labels", {"chart": "a-2"}, True),
    Change("StatefulSet", f"{TEMPLATE}.apiVersion", "v1", False),
    Change("StatefulSet", f"{TEMPLATE}.kind", "PersistentVolumeClaim", False),
    Change("StatefulSet", f"{TEMPLATE}.spec.volumeMode", "Filesystem", False),
    Change("StatefulSet", f"{TEMPLATE}.status", {"phase": "Pending"}, False),
    Change("StatefulSet", f"{TEMPLATE}.spec.resources.requests.storage", "2048Mi", False),
    Change("StatefulSet", f"{TEMPLATE}.spec.resources.requests.storage", "3Gi", True),
    Change("StatefulSet", f"{TEMPLATE}.spec.storageClassName", "", True),
    Change("StatefulSet", "spec.volumeClaimTemplates", GONE, True),
    Change("Job", f"{CONTAINER}.image", "a:2", True),
    Change("Job", "spec.template.metadata.labels.more", "c", True),
    Change("Job", f"{CONTAINER}.imagePullPolicy", "IfNotPresent", False),
    Change("Job", f"{CONTAINER}.imagePullPolicy", "Always", True),
    Change("Job", f"{CONTAINER}.ports.0.protocol", "TCP", False),
    Change("Job", f"{CONTAINER}.resources", {}, False),
    Change("Job", "spec.template.spec.dnsPolicy", "ClusterFirst", False),
    Change("Job", "spec.template.spec.hostNetwork", False, False),
    Change("Job", "spec.completions", 1, False),
    Change("Job", "spec.completions", 2, True),
    Change("Job", "spec.backoffLimit", 2, False),
    Change("Service", "spec.clusterIP", "None", True),
    Change("Service", "spec.clusterIP", "", False),
    Change("Service", "spec.clusterIP", GONE, False, {"spec.clusterIP": "None"}),
    Change("Service", "spec.type", "NodePort", False),
    Change("Service", "spec.type", "NodePort", True, {"spec.clusterIP": "None"}),
    Change("Service", "spec.loadBalancerClass", "a.invalid/a", True, {"spec.type": "LoadBalancer"}),
    Change("PersistentVolumeClaim", "spec.storageClassName", "slow", True),
    Change("PersistentVolumeClaim", "spec.storageClassName", GONE, True),
    Change("PersistentVolumeClaim", "spec.accessModes", ["ReadWriteMany"], True),
    Change("PersistentVolumeClaim", "spec.volumeMode", "Filesystem", False),
    Change("PersistentVolumeClaim", "spec.resources.requests.storage", "1Gi", True),
    Change("PersistentVolume", "spec.hostPath.path", "/b", True),
    Change("StorageClass", "reclaimPolicy", "Delete", False),
    Change("StorageClass", "reclaimPolicy", "Retain", True),
    Change("StorageClass", "volumeBindingMode", "Immediate", False),
    Change("StorageClass", "parameters", {"a": "b"}, True),
    Change("StorageClass", "allowVolumeExpansion", True, False),
    Change("CSIDriver", "spec.attachRequired", True, False),
    Change("CSIDriver", "spec.attachRequired", False, True),
    Change("RoleBinding", "roleRef.name", "b", True),
    Change("RoleBinding", "roleRef.apiGroup", "rbac.authorization.k8s.io", False),
    Change("PriorityClass", "value", 2, True),
    Change("PriorityClass", "preemptionPolicy", "Never", True),
    Change("IngressClass", "spec.controller", "a.invalid/b", True),
    Change("RuntimeClass", "handler", "b", True),
    Change("PodDisruptionBudget", "spec.selector.matchLabels.app", "b", False),
    Change("Secret", "type", "Opaque", False),
    Change("Secret", "type", "a.invalid/a", True),
    Change("Secret", "stringData.a", "b", False, {"immutable": True}),
    Change("Secret", "data.a", "Yw==", True, {"immutable": True}),
    Change("ConfigMap", "data.a", "c", False),
    Change("ConfigMap", "immutable", True, False),
    Change("ConfigMap", "data.a", "c", True, {"immutable": True}),
    Change("ConfigMap", "immutable", GONE, True, {"immutable": True}),
    # Fields of the wrong type.
    Change("ConfigMap", "data.a", 1, True),
    Change("ConfigMap", "metadata.labels.version", 1.1, True),
    Change("Deployment", "spec.replicas", "1", True),
    Change("Deployment", f"{CONTAINER}.env", [{"name": "A", "value": True}], True),
    Change("Deployment", f"{CONTAINER}.args", ["--port", 80], True),
    Change("Deployment", f"{CONTAINER}.ports.0.containerPort", "80", True),
    Change("Deployment", f"{CONTAINER}.resources.limits.cpu", "1", False, {f"{CONTAINER}.resources.limits.cpu": 1}),
    Change("Service", "spec.ports.0.port", "80", True),
    Change("Service", "spec.ports.0.targetPort", "http", False, {"spec.ports.0.targetPort": 80}),
    Change("PodDisruptionBudget", "spec.maxUnavailable", "50%", False),
]


def upgrade(kubernetes, folder, name, before, after):
    """The error, if the server refuses it."""
    for command, item in (("install", before), ("upgrade", after)):
        files = {"Chart.yaml": "apiVersion: v2\nname: a\nversion: 1.0.0", "templates/a.yaml": yaml.safe_dump(item)}
        done = kubernetes.helm(command, name, lay_out(folder, files))
        assert command == "upgrade" or done.returncode == 0, done.stderr
    return done.stderr if done.returncode else ""


@pytest.mark.parametrize("change", CHANGES, ids=lambda each: f"{each.kind}-{each.path}")
def test_our_verdict(change):
    before, after = change.objects("a")
    owner = RenderedId(change.kind, "", "a")
    found = [*refusals(before, after), *type_faults({owner: before}, {owner: after})]
    assert bool(found) == change.refused, found


def test_the_servers_verdicts(kubernetes, tmp_path):
    errors = [upgrade(kubernetes, tmp_path, f"r{at}", *each.objects(f"r{at}")) for at, each in enumerate(CHANGES)]
    assert [(each, error) for each, error in zip(CHANGES, errors, strict=True) if bool(error) != each.refused] == []


def test_the_apis_that_we_take_for_served(kubernetes):
    version = kubernetes.get("/version").json()["gitVersion"]

    def is_served(name):
        api, _, kind = name.rpartition("/")
        answer = kubernetes.get("/api/v1" if api == "v1" else f"/apis/{api}")
        return answer.is_success and kind in {each["kind"] for each in answer.json()["resources"]}

    with_kinds = [name for name in served(version) | not_served(version) if name.rpartition("/")[2][0].isupper()]
    assert {name for name in with_kinds if is_served(name)} == served(version) & set(with_kinds)


SPEC = """
type: object
required: [size, mode]
properties:
  size: {type: integer, minimum: 1}
  mode: {type: string, enum: [a, b], default: a}
  port: {x-kubernetes-int-or-string: true}
  note: {type: string, pattern: '^[a-z]+$'}
  free: {type: object, x-kubernetes-preserve-unknown-fields: true}
  labels: {type: object, additionalProperties: {type: string}}
"""
VERSION = {"name": "v1", "served": True, "storage": True}
SCHEMA = {"openAPIV3Schema": {"type": "object", "properties": {"spec": yaml.safe_load(SPEC)}}}
CRD = {
    "apiVersion": "apiextensions.k8s.io/v1",
    "kind": "CustomResourceDefinition",
    "metadata": {"name": "shops.lab.invalid"},
    "spec": {
        "group": "lab.invalid",
        "scope": "Namespaced",
        "names": {"kind": "Shop", "plural": "shops"},
        "versions": [{**VERSION, "schema": SCHEMA}],
    },
}
SPECS = [
    {"size": 2},
    {"size": "2"},
    {"size": 0},
    {"mode": "b"},
    {"size": 2, "mode": "c"},
    {"size": 2, "port": "http"},
    {"size": 2, "port": 80},
    {"size": 2, "note": "A"},
    {"size": 2, "note": None},
    {"size": 2, "mode": None},
    {"size": 2, "free": {"any": [1]}},
    {"size": 2, "labels": {"a": 1}},
    {"size": 2, "unheard": 1},
]


def test_custom_resources_are_judged_as_the_server_does(kubernetes, tmp_path):
    chart = lay_out(
        tmp_path / "crd", {"Chart.yaml": "apiVersion: v2\nname: a\nversion: 1.0.0", "crds/a.yaml": json.dumps(CRD)}
    )
    assert kubernetes.helm("install", "crd", chart).returncode == 0
    ours, theirs = [], []
    for number, spec in enumerate(SPECS):
        before = {
            "apiVersion": "lab.invalid/v1",
            "kind": "Shop",
            "metadata": {"name": f"s{number}"},
            "spec": {"size": 1},
        }
        after = {**before, "spec": spec}
        sides = (Installed(Manifests().of(yaml.safe_dump(each)), by_kind([CRD])) for each in (before, after))
        ours.append(bool(check_resources(*sides, CrdSchemas()).refused))
        theirs.append(bool(upgrade(kubernetes, tmp_path / "chart", f"s{number}", before, after)))
    assert ours == theirs
    assert set(theirs) == {True, False}
