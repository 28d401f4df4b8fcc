"""Small Kubernetes objects."""


def manifest(api_version, kind, full_name, spec=None, **metadata):
    namespace, _, name = full_name.rpartition("/")
    metadata |= {"name": name} | ({"namespace": namespace} if namespace else {})
    return {"apiVersion": api_version, "kind": kind, "metadata": metadata} | (
        {} if spec is None else {"spec": spec}
    )


def app(name):
    return {"matchLabels": {"app": name}}


def deployment(full_name, port=80, pod=None, **metadata):
    selector = app(full_name.rpartition("/")[2])
    container = {"name": "main", "image": "example", "ports": [{"containerPort": port, "name": "main"}]}
    template = {
        "metadata": {"labels": selector["matchLabels"]},
        "spec": {"containers": [container]} | (pod or {}),
    }
    return manifest(
        "apps/v1", "Deployment", full_name, {"selector": selector, "template": template}, **metadata
    )


def service(full_name, **spec):
    spec |= {
        "selector": {"app": full_name.rpartition("/")[2]},
        "ports": [{"port": 443, "targetPort": "main"}],
    }
    return manifest("v1", "Service", full_name, spec)


def policy(full_name, selector=None, **spec):
    return manifest(
        "networking.k8s.io/v1", "NetworkPolicy", full_name, {"podSelector": selector or {}} | spec
    )


def namespace(name, **labels):
    return manifest("v1", "Namespace", name, labels=labels)
