# The real honeypots, each in an environment of its own, on Debian's Python, which any user can read.
debian python3-venv iproute2 mount nftables openssh-client
for honeypot in "opencanary==0.9.*" "cowrie==3.1.*"; do
    environment="$TOOLS/${honeypot%%=*}"
    if [ ! -e "$environment/installed" ]; then
        /usr/bin/python3 -m venv "$environment"
        "$environment/bin/pip" install -q --disable-pip-version-check "$honeypot"
        touch "$environment/installed"
    fi
done
