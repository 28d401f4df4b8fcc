# A real control plane for `feint apply` and `feint import`. Debian has no kube-apiserver; conda-forge has.
debian openssl
if [ ! -x "$TOOLS/bin/kube-apiserver" ]; then
    if command -v micromamba >/dev/null; then
        micromamba create -y -q -p "$TOOLS/kubernetes" -c conda-forge \
            "kubernetes-server=1.34" "kubernetes-client=1.34" etcd >/dev/null
        ln -sf "$TOOLS"/kubernetes/bin/{etcd,kubectl,kube-controller-manager,kube-apiserver} "$TOOLS/bin/"
    else
        echo "micromamba is not installed: the tests that need a Kubernetes control plane will skip." >&2
    fi
fi
