"""A NetworkPolicy, with the defaults that the API server would fill in."""

from typing import Literal

from msgspec import field

from feint.files.networks.kubernetes.objects import Manifest, Shape
from feint.model.cluster import Peer, Policy, PolicyPort, Rule, Selector


class _Ingress(Shape, forbid_unknown_fields=True):
    peers: tuple[Peer, ...] = field(default=(), name="from")
    ports: tuple[PolicyPort, ...] = ()


class _Egress(Shape, forbid_unknown_fields=True):
    peers: tuple[Peer, ...] = field(default=(), name="to")
    ports: tuple[PolicyPort, ...] = ()


class _Spec(Shape, forbid_unknown_fields=True):
    pod_selector: Selector = field(default_factory=Selector)
    policy_types: tuple[Literal["Ingress", "Egress"], ...] = ()
    ingress: tuple[_Ingress, ...] = ()
    egress: tuple[_Egress, ...] = ()


def read_policy(manifest: Manifest) -> Policy:
    """With no `policyTypes`, a policy restricts ingress, and egress too if it has egress rules."""
    if manifest.body.get("spec") is None:
        raise manifest.fault("it has no spec; is the file cut off?")
    spec = manifest.read(_Spec, "spec")
    types = spec.policy_types or (("Ingress", "Egress") if spec.egress else ("Ingress",))
    ingress = tuple(Rule(rule.peers, rule.ports) for rule in spec.ingress)
    egress = tuple(Rule(rule.peers, rule.ports) for rule in spec.egress)
    return Policy(
        manifest.namespace,
        manifest.name,
        spec.pod_selector,
        ingress if "Ingress" in types else None,
        egress if "Egress" in types else None,
    )
