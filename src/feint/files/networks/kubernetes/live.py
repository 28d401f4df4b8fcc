"""A live cluster, read through the one kubeconfig that the user names."""

from pathlib import Path

import httpx2
import yaml
from lightkube import ApiError, Client, ConfigError, KubeConfig
from lightkube.generic_resource import create_global_resource

from feint.errors import FeintError, InputError, did_you_mean
from feint.files.networks.kubernetes.objects import Manifest

_PAGE_ITEMS = 500
_BUILT_IN = {
    "v1": ("Namespace", "Pod", "ReplicationController", "Service"),
    "apps/v1": ("Deployment", "StatefulSet", "DaemonSet", "ReplicaSet"),
    "batch/v1": ("Job", "CronJob"),
    "networking.k8s.io/v1": ("NetworkPolicy", "Ingress"),
}
_ADDED = {  # A cluster need not have these.
    "route.openshift.io/v1": ("Route",),
    "apps.openshift.io/v1": ("DeploymentConfig",),
    "argoproj.io/v1alpha1": ("Rollout",),
    "gateway.networking.k8s.io/v1": ("HTTPRoute", "GRPCRoute", "TLSRoute"),
    "gateway.networking.k8s.io/v1alpha2": ("TCPRoute", "UDPRoute"),
}
_PLURALS = {"NetworkPolicy": "networkpolicies", "Ingress": "ingresses"}


def open_client(kubeconfig: Path, context: str | None = None) -> Client:
    """A client for the file's context. Messages never quote the file, which holds credentials."""
    if not kubeconfig.expanduser().is_file():
        raise InputError("no such file", kubeconfig)
    try:
        config = KubeConfig.from_file(kubeconfig)
        name = context or config.current_context
        if not name:
            raise InputError("has no current context; name one with --context", kubeconfig)
        if name not in config.contexts:
            raise InputError(f'has no context "{name}"{did_you_mean(name, config.contexts)}', kubeconfig)
        return Client(config.get(name))
    except (OSError, ConfigError) as error:
        raise InputError(f"cannot be used: {error}", kubeconfig) from error
    except (yaml.YAMLError, AttributeError, KeyError, TypeError, ValueError) as error:
        raise InputError(
            "is not a whole kubeconfig, with clusters, users and contexts", kubeconfig
        ) from error


def list_manifests(client: Client, source: str) -> list[Manifest]:
    """Every object, in all namespaces, that bears on who may connect to whom. No Secret is read."""
    return [
        Manifest(body | {"apiVersion": api_version, "kind": kind}, source)
        for api_version, kinds in (_BUILT_IN | _ADDED).items()
        for kind in kinds
        for body in _list(client, api_version, kind, source)
    ]


def _list(client: Client, api_version: str, kind: str, source: str) -> list[dict[str, object]]:
    group, _, version = api_version.rpartition("/")
    plural = _PLURALS.get(kind, f"{kind.lower()}s")
    # A path with no namespace lists them all. The kind's name is changed to keep lightkube's registry clean.
    resource = create_global_resource(group, version, f"Every{kind}", plural)
    try:
        return [dict(item) for item in client.list(resource, chunk_size=_PAGE_ITEMS)]
    except httpx2.HTTPStatusError as error:
        status = error.response.status_code
        # Permission is checked before existence, so a reader's role gets 403 for a kind that is absent.
        if api_version in _ADDED and (status == 404 or (status == 403 and not _serves(client, group))):
            return []
        cause = error.status.message if isinstance(error, ApiError) else error.response.reason_phrase
        raise FeintError(f"{source}: the cluster refused to list {plural}: {cause}") from error
    except (httpx2.HTTPError, ConfigError, ValueError) as error:
        raise FeintError(
            f"{source}: cannot read the cluster at {client.config.cluster.server}: {error}"
        ) from error


def _serves(client: Client, group: str) -> bool:
    """Whether the cluster has this API group, by the discovery page that any user may read."""
    try:
        client.get(create_global_resource("apis", "", "Discovery", ""), group)
    except httpx2.HTTPStatusError as error:
        return error.response.status_code != 404
    return True
