"""Kubernetes' own APIs, and the minor versions that serve each. From its deprecated API migration guide."""

from __future__ import annotations

from typing import NamedTuple

from updatebot.versioning.helm.parsing import parse_version

_LATEST = 999


class _Api(NamedTuple):
    name: str
    kinds: str
    since: int = 0
    removed_in: int = _LATEST + 1


_RBAC = "ClusterRole ClusterRoleBinding Role RoleBinding"
_WEBHOOKS = "MutatingWebhookConfiguration ValidatingWebhookConfiguration"
_FLOW_CONTROL = "FlowSchema PriorityLevelConfiguration"
_CORE = (
    "ConfigMap Endpoints LimitRange Namespace PersistentVolume PersistentVolumeClaim Pod PodTemplate "
    "ReplicationController ResourceQuota Secret Service ServiceAccount"
)
_APIS = (
    _Api("v1", _CORE),
    _Api("admissionregistration.k8s.io/v1", _WEBHOOKS, since=16),
    _Api("admissionregistration.k8s.io/v1", "ValidatingAdmissionPolicy ValidatingAdmissionPolicyBinding", since=30),
    _Api("admissionregistration.k8s.io/v1beta1", _WEBHOOKS, removed_in=22),
    _Api("apiextensions.k8s.io/v1", "CustomResourceDefinition", since=16),
    _Api("apiextensions.k8s.io/v1beta1", "CustomResourceDefinition", removed_in=22),
    _Api("apiregistration.k8s.io/v1", "APIService"),
    _Api("apiregistration.k8s.io/v1beta1", "APIService", removed_in=22),
    _Api("apps/v1", "ControllerRevision DaemonSet Deployment ReplicaSet StatefulSet"),
    _Api("apps/v1beta1", "Deployment StatefulSet", removed_in=16),
    _Api("apps/v1beta2", "DaemonSet Deployment ReplicaSet StatefulSet", removed_in=16),
    _Api("autoscaling/v1", "HorizontalPodAutoscaler"),
    _Api("autoscaling/v2", "HorizontalPodAutoscaler", since=23),
    _Api("autoscaling/v2beta1", "HorizontalPodAutoscaler", removed_in=25),
    _Api("autoscaling/v2beta2", "HorizontalPodAutoscaler", removed_in=26),
    _Api("batch/v1", "Job"),
    _Api("batch/v1", "CronJob", since=21),
    _Api("batch/v1beta1", "CronJob", removed_in=25),
    _Api("certificates.k8s.io/v1", "CertificateSigningRequest", since=19),
    _Api("certificates.k8s.io/v1beta1", "CertificateSigningRequest", removed_in=22),
    _Api("coordination.k8s.io/v1", "Lease"),
    _Api("coordination.k8s.io/v1beta1", "Lease", removed_in=22),
    _Api("discovery.k8s.io/v1", "EndpointSlice", since=21),
    _Api("discovery.k8s.io/v1beta1", "EndpointSlice", removed_in=25),
    _Api("extensions/v1beta1", "Ingress", removed_in=22),
    _Api("extensions/v1beta1", "DaemonSet Deployment NetworkPolicy PodSecurityPolicy ReplicaSet", removed_in=16),
    _Api("flowcontrol.apiserver.k8s.io/v1", _FLOW_CONTROL, since=29),
    _Api("flowcontrol.apiserver.k8s.io/v1beta1", _FLOW_CONTROL, since=20, removed_in=26),
    _Api("flowcontrol.apiserver.k8s.io/v1beta2", _FLOW_CONTROL, since=23, removed_in=29),
    _Api("flowcontrol.apiserver.k8s.io/v1beta3", _FLOW_CONTROL, since=26, removed_in=32),
    _Api("networking.k8s.io/v1", "NetworkPolicy"),
    _Api("networking.k8s.io/v1", "Ingress IngressClass", since=19),
    _Api("networking.k8s.io/v1beta1", "Ingress IngressClass", removed_in=22),
    _Api("node.k8s.io/v1", "RuntimeClass", since=20),
    _Api("node.k8s.io/v1beta1", "RuntimeClass", removed_in=25),
    _Api("policy/v1", "PodDisruptionBudget", since=21),
    _Api("policy/v1beta1", "PodDisruptionBudget PodSecurityPolicy", removed_in=25),
    _Api("rbac.authorization.k8s.io/v1", _RBAC),
    _Api("rbac.authorization.k8s.io/v1beta1", _RBAC, removed_in=22),
    _Api("resource.k8s.io/v1", "DeviceClass ResourceClaim ResourceClaimTemplate ResourceSlice", since=34),
    _Api("scheduling.k8s.io/v1", "PriorityClass"),
    _Api("scheduling.k8s.io/v1beta1", "PriorityClass", removed_in=22),
    _Api("storage.k8s.io/v1", "CSINode StorageClass VolumeAttachment"),
    _Api("storage.k8s.io/v1", "CSIDriver", since=18),
    _Api("storage.k8s.io/v1", "CSIStorageCapacity", since=24),
    _Api("storage.k8s.io/v1", "VolumeAttributesClass", since=34),
    _Api("storage.k8s.io/v1beta1", "CSIDriver CSINode StorageClass VolumeAttachment", removed_in=22),
    _Api("storage.k8s.io/v1beta1", "CSIStorageCapacity", since=21, removed_in=27),
)


def _names(api: _Api) -> set[str]:
    return {api.name, *(f"{api.name}/{kind}" for kind in api.kinds.split())}


_ALL = frozenset(name for api in _APIS for name in _names(api))
_GROUPS = frozenset(api.name.partition("/")[0] for api in _APIS)


def is_built_in(api_version: str) -> bool:
    return api_version.partition("/")[0] in _GROUPS


def served(kubernetes_version: str | None) -> frozenset[str]:
    """Each GROUP/VERSION and GROUP/VERSION/KIND. Without a version, those of the latest."""
    version = parse_version(kubernetes_version or "")
    minor = version.minor if version else _LATEST
    return frozenset(name for api in _APIS if api.since <= minor < api.removed_in for name in _names(api))


def not_served(kubernetes_version: str | None) -> frozenset[str]:
    return _ALL - served(kubernetes_version)
